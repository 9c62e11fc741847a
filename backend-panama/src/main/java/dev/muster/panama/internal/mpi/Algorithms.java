package dev.muster.panama.internal.mpi;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;

/** The cases in which the composed form of an operation is a poor one for a network. Among n members, with d bytes. */
final class Algorithms {
    /** The most that a member receives in a one-step all-reduce, its own part included. */
    private static final int ONE_STEP_BYTES = 64 << 10;

    /** From here on, a broadcast's second step costs less than the root's sending everything to everyone. */
    private static final int RELAY_BYTES = 128 << 10;

    private final Collective transport;
    private final int self;
    private final int size;
    private final Batch batch = new Batch();
    private final MemorySegment scratch = Arena.ofAuto().allocate(ONE_STEP_BYTES, Long.BYTES);
    private final Map<DataType, Buffer> views = new EnumMap<>(DataType.class);

    Algorithms(Collective transport, int self, int size) {
        this.transport = transport;
        this.self = self;
        this.size = size;
        for (DataType type : DataType.values()) {
            views.put(type, Buffer.wrap(scratch, type));
        }
    }

    /** A small one takes one step instead of two: each member sends (n-1)d, and folds all sources itself. */
    void allReduce(Call call) {
        long count = call.count();
        Buffer parts = views.get(call.type());
        if (parts == null || count > parts.count() / size) {
            call.composeOn(transport);
            return;
        }
        for (int peer = 0; peer < size; peer++) {
            if (peer != self) {
                batch.send(call.source(), call.sourceOffset(), count, peer).receive(parts, peer * count, count, peer);
            }
        }
        flush(call);
        call.local().copy(call.source(), call.sourceOffset(), parts, self * count, count);
        call.local().reduce(parts, 0, size, call.destination(), call.destinationOffset(), count, call.reduceOp());
    }

    /** In a large one the root sends d instead of (n-1)d: each other member gets a share, and passes it on. */
    void broadcast(Call call) {
        if (size == 2 || call.count() * call.type().bytes() < RELAY_BYTES) {
            call.composeOn(transport);
        } else if (self == call.root()) {
            scatterShares(call);
        } else {
            relayShare(call);
        }
    }

    private void scatterShares(Call call) {
        for (int peer = 0; peer < size; peer++) {
            if (peer != self) {
                batch.send(call.source(), call.sourceOffset() + shareStart(call, peer), shareCount(call, peer), peer);
            }
        }
        flush(call);
        if (!call.source().coincides(call.sourceOffset(), call.destination(), call.destinationOffset())) {
            call.local()
                    .copy(
                            call.source(),
                            call.sourceOffset(),
                            call.destination(),
                            call.destinationOffset(),
                            call.count());
        }
    }

    private void relayShare(Call call) {
        Buffer destination = call.destination();
        long own = call.destinationOffset() + shareStart(call, self);
        batch.receive(destination, own, shareCount(call, self), call.root());
        flush(call);
        for (int peer = 0; peer < size; peer++) {
            if (peer != self && peer != call.root()) {
                batch.send(destination, own, shareCount(call, self), peer);
                batch.receive(
                        destination, call.destinationOffset() + shareStart(call, peer), shareCount(call, peer), peer);
            }
        }
        flush(call);
    }

    /** The root's share is empty. */
    private long shareStart(Call call, int member) {
        int before = member > call.root() ? member - 1 : member;
        return Math.min(call.count(), before * Math.ceilDiv(call.count(), size - 1));
    }

    private long shareCount(Call call, int member) {
        return shareStart(call, member + 1) - shareStart(call, member);
    }

    private void flush(Call call) {
        try {
            transport.exchange(call, batch);
        } finally {
            batch.clear();
        }
    }
}

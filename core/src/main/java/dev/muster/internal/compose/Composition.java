package dev.muster.internal.compose;

import static java.util.Objects.requireNonNull;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.collective.Collective;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import java.util.EnumMap;
import java.util.Map;

/**
 * Builds each collective operation from batches of sends and receives.
 *
 * <p>Data goes straight from the member that has it to the one that needs it, in one step. A reduction gathers the
 * members' elements into scratch, a piece at a time, and folds them there in rank order; all-reduce is a reduce-scatter
 * and an all-gather, so each of n members sends 2(n-1)/n of the data. The barrier takes log2(n) steps.
 */
public final class Composition implements AutoCloseable {
    private static final long SCRATCH_BYTES = 1 << 18;

    private final int self;
    private final int size;
    private final Device device;
    private final Batch batch = new Batch();
    private final EvenBlocks split = new EvenBlocks();
    private final Map<DataType, Buffer> scratch = new EnumMap<>(DataType.class);

    public Composition(int self, int size, Device device) {
        this.self = self;
        this.size = size;
        this.device = device;
    }

    /** Performs a call by exchanges on {@code transport}. */
    public void run(Call call, Collective transport) {
        batch.clear();
        switch (call.operation()) {
            case ALL_REDUCE -> allReduce(call, transport);
            case REDUCE -> reduce(call, transport);
            case BROADCAST -> broadcast(call, transport);
            case ALL_GATHER -> allGather(call, transport, call.source(), call.sourceOffset(), call.destinationBlocks());
            case REDUCE_SCATTER -> reduceScatter(call, transport, call.sourceBlocks(), call.destinationOffset());
            case ALL_TO_ALL -> allToAll(call, transport);
            case GATHER -> gather(call, transport);
            case SCATTER -> scatter(call, transport);
            case BARRIER -> barrier(call, transport);
            case REGISTER, EXCHANGE -> throw new IllegalArgumentException(call.operation() + " cannot be composed");
        }
    }

    private void allReduce(Call call, Collective transport) {
        long reduced = split.of(call.destinationOffset(), call.count()).offset(self);
        reduceScatter(call, transport, split.of(call.sourceOffset(), call.count()), reduced);
        allGather(call, transport, call.destination(), reduced, split.of(call.destinationOffset(), call.count()));
    }

    private void reduceScatter(Call call, Collective transport, Blocks blocks, long destinationOffset) {
        long longest = 0;
        for (int member = 0; member < size; member++) {
            longest = Math.max(longest, blocks.count(member));
        }
        long piece = pieceCount(call);
        long done = 0;
        do {
            for (int peer = 0; peer < size; peer++) {
                long start = Math.min(done, blocks.count(peer));
                long count = Math.min(piece, blocks.count(peer) - start);
                if (peer != self) {
                    batch.send(call.source(), blocks.offset(peer) + start, count, peer);
                }
            }
            long start = Math.min(done, blocks.count(self));
            long count = Math.min(piece, blocks.count(self) - start);
            collectAndFold(call, transport, blocks.offset(self) + start, destinationOffset + start, count);
            done += piece;
        } while (done < longest);
    }

    private void reduce(Call call, Collective transport) {
        long piece = pieceCount(call);
        long done = 0;
        do {
            long count = Math.min(piece, call.count() - done);
            if (self == call.root()) {
                collectAndFold(call, transport, call.sourceOffset() + done, call.destinationOffset() + done, count);
            } else {
                batch.send(call.source(), call.sourceOffset() + done, count, call.root());
                flush(call, transport);
            }
            done += piece;
        } while (done < call.count());
    }

    /** Receives a piece from every peer, along with the sends already in the batch, and reduces them with its own. */
    private void collectAndFold(
            Call call, Collective transport, long sourceOffset, long destinationOffset, long count) {
        Buffer parts = scratch(call.type());
        for (int peer = 0; peer < size; peer++) {
            if (peer != self) {
                batch.receive(parts, peer * count, count, peer);
            }
        }
        flush(call, transport);
        call.local().copy(call.source(), sourceOffset, parts, self * count, count);
        call.local().reduce(parts, 0, size, call.destination(), destinationOffset, count, call.reduceOp());
    }

    private void allGather(Call call, Collective transport, Buffer source, long sourceOffset, Blocks blocks) {
        for (int peer = 0; peer < size; peer++) {
            if (peer != self) {
                batch.send(source, sourceOffset, blocks.count(self), peer);
            }
        }
        receiveBlocks(call, transport, source, sourceOffset, blocks);
    }

    private void allToAll(Call call, Collective transport) {
        sendBlocks(call);
        receiveBlocks(call, transport, call.source(), call.sourceBlocks().offset(self), call.destinationBlocks());
    }

    private void gather(Call call, Collective transport) {
        if (self == call.root()) {
            receiveBlocks(call, transport, call.source(), call.sourceOffset(), call.destinationBlocks());
        } else {
            batch.send(call.source(), call.sourceOffset(), call.count(), call.root());
            flush(call, transport);
        }
    }

    private void scatter(Call call, Collective transport) {
        if (self == call.root()) {
            sendBlocks(call);
        }
        takeFromRoot(call, transport, call.sourceBlocks().offset(self));
    }

    private void broadcast(Call call, Collective transport) {
        for (int peer = 0; self == call.root() && peer < size; peer++) {
            if (peer != self) {
                batch.send(call.source(), call.sourceOffset(), call.count(), peer);
            }
        }
        takeFromRoot(call, transport, call.sourceOffset());
    }

    private void takeFromRoot(Call call, Collective transport, long sourceOffset) {
        if (self == call.root()) {
            copy(call, call.source(), sourceOffset, call.destinationOffset(), call.count());
        } else {
            batch.receive(call.destination(), call.destinationOffset(), call.count(), call.root());
        }
        flush(call, transport);
    }

    /** After the step at distance d, a member has heard, directly or not, from the 2d - 1 members before it. */
    private void barrier(Call call, Collective transport) {
        for (int distance = 1; distance < size; distance *= 2) {
            Buffer tokens = scratch(DataType.UINT8);
            batch.send(tokens, 0, 1, (self + distance) % size);
            batch.receive(tokens, 1, 1, (self + size - distance) % size);
            flush(call, transport);
        }
    }

    private void sendBlocks(Call call) {
        Blocks blocks = call.sourceBlocks();
        for (int peer = 0; peer < size; peer++) {
            if (peer != self) {
                batch.send(call.source(), blocks.offset(peer), blocks.count(peer), peer);
            }
        }
    }

    private void receiveBlocks(Call call, Collective transport, Buffer own, long ownOffset, Blocks blocks) {
        for (int peer = 0; peer < size; peer++) {
            if (peer != self) {
                batch.receive(call.destination(), blocks.offset(peer), blocks.count(peer), peer);
            }
        }
        copy(call, own, ownOffset, blocks.offset(self), blocks.count(self));
        flush(call, transport);
    }

    static void copy(Call call, Buffer source, long sourceOffset, long destinationOffset, long count) {
        if (count > 0 && !source.coincides(sourceOffset, call.destination(), destinationOffset)) {
            call.local().copy(source, sourceOffset, call.destination(), destinationOffset, count);
        }
    }

    private void flush(Call call, Collective transport) {
        if (batch.size() > 0) {
            transport.exchange(call, batch);
        }
        batch.clear();
    }

    private long pieceCount(Call call) {
        return scratch(call.type()).count() / size;
    }

    /** Allocates at first use, so that a backend which supplies its own reductions never pays for it. */
    private Buffer scratch(DataType type) {
        if (scratch.isEmpty()) {
            Buffer bytes = device.allocate(DataType.UINT8, Math.max(SCRATCH_BYTES, (long) size * Long.BYTES));
            for (DataType view : DataType.values()) {
                scratch.put(view, view == DataType.UINT8 ? bytes : bytes.viewAs(view));
            }
        }
        return requireNonNull(scratch.get(type));
    }

    @Override
    public void close() {
        scratch.values().forEach(Buffer::close);
    }

    /** Cuts a range as {@link dev.muster.EvenSplit} does, but is used again, so that a call allocates nothing. */
    private final class EvenBlocks implements Blocks {
        private long start;
        private long total;

        EvenBlocks of(long start, long total) {
            this.start = start;
            this.total = total;
            return this;
        }

        @Override
        public long count(int member) {
            return total / size + (member < total % size ? 1 : 0);
        }

        @Override
        public long offset(int member) {
            return start + member * (total / size) + Math.min(member, total % size);
        }
    }
}

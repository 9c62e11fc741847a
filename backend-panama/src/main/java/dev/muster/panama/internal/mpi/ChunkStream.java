package dev.muster.panama.internal.mpi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.DataType;
import dev.muster.panama.internal.mpi.MpiTransport.Requests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The data that goes one way between this member and one peer, as a numbered series of chunks.
 *
 * <p>MPI never sees the caller's memory. Each chunk passes through a stage, so a call can be given up at any moment,
 * arrays and confined segments work, and no count comes near 2^31. While one stage travels the other is copied.
 *
 * <pre>
 * 0   what is left of the transfer, this chunk included: bytes &lt;&lt; 8 | type
 * 8   the data, as much as fits; a transfer of no elements is one chunk with none
 * </pre>
 */
abstract sealed class ChunkStream {
    /** How many chunks may be in flight, and so how many request slots a stream takes. */
    static final int DEPTH = 2;

    private static final int HEADER_BYTES = Long.BYTES;

    final Route route;
    private final @Nullable MemorySegment[] stages = new MemorySegment[DEPTH];
    private final List<Transfer> transfers = new ArrayList<>();
    private int current;
    private long position;

    long due;
    long started;

    /** Read by a thread that aborts. */
    volatile long finished;

    /** A stream's request slots and memory, and the process and tag that its chunks go to or come from. */
    record Route(Requests requests, int firstSlot, Arena arena, int chunkBytes, int process, int tag) {}

    private ChunkStream(Route route) {
        this.route = route;
    }

    /** Queues a transfer, and returns whether it is the first. */
    final boolean add(Transfer transfer) {
        transfers.add(transfer);
        due += Math.max(1, Math.ceilDiv(bytesOf(transfer), route.chunkBytes()));
        return transfers.size() == 1;
    }

    /** Drops the transfers, done or not. The caller's memory is not touched again. */
    final void forget() {
        transfers.clear();
        current = 0;
        position = 0;
    }

    /** Takes in the chunks that have completed and starts further ones. Returns whether there were any. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // One thread writes.
    final boolean advance() {
        long before = started + finished;
        while (finished < started && !route.requests().isActive(slot(finished))) {
            finish(stage(finished));
            finished++;
        }
        while (started < due && started - finished < DEPTH) {
            start(slot(started), stage(started));
            started++;
        }
        return started + finished != before;
    }

    final boolean isDone() {
        return finished >= due && finished == started;
    }

    abstract void start(int slot, MemorySegment stage);

    abstract void finish(MemorySegment stage);

    final int slot(long chunk) {
        return route.firstSlot() + (int) (chunk % DEPTH);
    }

    /** Allocates at first use: in a large group, many pairs never exchange anything. */
    private MemorySegment stage(long chunk) {
        int index = (int) (chunk % DEPTH);
        MemorySegment stage = stages[index];
        if (stage == null) {
            stage = route.arena().allocate(HEADER_BYTES + (long) route.chunkBytes(), Long.BYTES);
            stages[index] = stage;
        }
        return stage;
    }

    final boolean hasTransfer() {
        return current < transfers.size();
    }

    /** Returns the header of the next chunk. */
    @SuppressWarnings("EnumOrdinal") // All members run one release.
    final long header() {
        Transfer transfer = transfers.get(current);
        return (bytesOf(transfer) - position) << Byte.SIZE
                | transfer.buffer().type().ordinal();
    }

    /** Copies the next chunk between its stage and the caller's memory, and returns the size of its message. */
    final int copy(MemorySegment stage) {
        Transfer transfer = transfers.get(current);
        MemorySegment memory = transfer.buffer().segment();
        long offset = transfer.offset() * transfer.buffer().type().bytes() + position;
        int bytes = (int) Math.min(route.chunkBytes(), bytesOf(transfer) - position);
        if (transfer.isSend()) {
            MemorySegment.copy(memory, offset, stage, HEADER_BYTES, bytes);
        } else {
            MemorySegment.copy(stage, HEADER_BYTES, memory, offset, bytes);
        }
        position += bytes;
        if (position == bytesOf(transfer)) {
            current++;
            position = 0;
        }
        return HEADER_BYTES + bytes;
    }

    private static long bytesOf(Transfer transfer) {
        return transfer.count() * transfer.buffer().type().bytes();
    }

    /** The sends to a peer. */
    static final class Outbound extends ChunkStream {
        Outbound(Route route) {
            super(route);
        }

        @Override
        void start(int slot, MemorySegment stage) {
            stage.set(JAVA_LONG, 0, header());
            route.requests().send(slot, stage, copy(stage), route.process(), route.tag());
        }

        @Override
        void finish(MemorySegment stage) {}

        /** Starts no further chunk, and returns how many there were. */
        long stop() {
            due = started;
            return due;
        }
    }

    /** The receives from a peer. Each has room for a whole chunk, so MPI never has to truncate one. */
    static final class Inbound extends ChunkStream {
        private final int ownRank;
        private final int peerRank;

        Inbound(Route route, int ownRank, int peerRank) {
            super(route);
            this.ownRank = ownRank;
            this.peerRank = peerRank;
        }

        @Override
        void start(int slot, MemorySegment stage) {
            route.requests().receive(slot, stage, route.process(), route.tag());
        }

        @Override
        void finish(MemorySegment stage) {
            if (!hasTransfer()) {
                return;
            }
            long sent = stage.get(JAVA_LONG, 0);
            if (sent != header()) {
                throw new CommunicationException(
                        Reason.MISMATCH,
                        List.of(peerRank),
                        "rank " + peerRank + " sent " + describe(sent) + " where rank " + ownRank + " expected "
                                + describe(header()) + "; their calls differ");
            }
            var _ = copy(stage);
        }

        @SuppressWarnings("EnumOrdinal")
        private static String describe(long header) {
            DataType type = DataType.values()[(byte) header];
            return (header >>> Byte.SIZE) / type.bytes() + " " + type;
        }

        /** Receives, only to drop them, the chunks that a peer sent before it closed, and waits for no other. */
        void endAt(long chunks) {
            due = chunks;
            for (long chunk = Math.max(chunks, finished); chunk < started; chunk++) {
                if (route.requests().isActive(slot(chunk))) {
                    route.requests().cancel(slot(chunk));
                }
            }
        }
    }
}

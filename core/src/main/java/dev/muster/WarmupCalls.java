package dev.muster;

import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;

/**
 * The calls of a {@link CallWarmup}: the common operations, on the common types and kinds of memory. Compiled code is
 * thrown away when it meets a case that it has not seen, so the cases take turns from the start.
 */
final class WarmupCalls implements AutoCloseable {
    /** The bytes of a block: a few elements, some that fill no whole vector, and the hidden state of a token. */
    private static final List<Integer> BLOCK_BYTES = List.of(32, 8192, 32, 1004, 32, 4096, 8);

    /** Large enough for the algorithms of long calls, and after the first rounds so rare that it costs little. */
    private static final int LARGE_BLOCK_BYTES = 160 << 10;

    /** The period of large blocks. It shares no factor with the number of operands, so each of those gets its turn. */
    private static final int ROUNDS_PER_LARGE_BLOCK = 16;

    private final Communicator group;
    private final Arena arena = Arena.ofConfined();
    private final List<Operands> operands = new ArrayList<>();
    private final Batch batch = new Batch();
    private final byte[] decision = new byte[1];

    private record Operands(Buffer source, Buffer destination) {}

    WarmupCalls(Rank rank) {
        Thread.currentThread().setName("muster-warmup-" + rank.worldRank());
        group = rank.world();
        int bytes = group.size() * LARGE_BLOCK_BYTES;
        Operands allocated = new Operands(rank.allocate(DataType.UINT8, bytes), rank.allocate(DataType.UINT8, bytes));
        Operands foreign = new Operands(
                Buffer.wrap(arena.allocate(bytes), DataType.UINT8),
                Buffer.wrap(Arena.ofAuto().allocate(bytes), DataType.UINT8));
        Operands floats =
                new Operands(Buffer.wrap(new float[bytes / Float.BYTES]), Buffer.wrap(new float[bytes / Float.BYTES]));
        for (Operands memory : List.of(allocated, foreign, floats)) {
            for (DataType type : List.of(DataType.FP32, DataType.BF16, DataType.FP16)) {
                operands.add(new Operands(
                        memory.source().viewAs(type), memory.destination().viewAs(type)));
            }
        }
    }

    void makeRound(int round) {
        int withLargeBlock =
                round < operands.size() || round % ROUNDS_PER_LARGE_BLOCK == 0 ? round % operands.size() : -1;
        for (int i = 0; i < operands.size(); i++) {
            int turn = round + i;
            int blockBytes = i == withLargeBlock ? LARGE_BLOCK_BYTES : BLOCK_BYTES.get(turn % BLOCK_BYTES.size());
            makeCalls(operands.get(i), blockBytes, turn);
        }
    }

    private void makeCalls(Operands memory, int blockBytes, int turn) {
        int self = group.rank();
        int size = group.size();
        long count = blockBytes / memory.source().type().bytes();
        Buffer block = memory.source().slice(0, count);
        Buffer blocks = memory.source().slice(0, size * count);
        Buffer result = memory.destination().slice(0, count);
        Buffer results = memory.destination().slice(0, size * count);

        group.label(turn % 3 == 0 ? "" : "warm-up", turn);
        // An engine repeats a call, or changes only its count, and each takes a branch of its own.
        group.allReduce(block.slice(0, 1), ReduceOp.SUM);
        group.allReduce(block, ReduceOp.SUM);
        group.allReduce(block, ReduceOp.SUM);
        group.allReduce(block, result, ReduceOp.SUM);
        group.allGather(turn % 2 == 0 ? block : results.slice(self * count, count), results);
        group.reduceScatter(blocks, result, ReduceOp.SUM);
        group.allToAll(blocks, results);
        group.broadcast(block, turn % 2 == 0 ? block : result, turn % size);
        group.exchange(batch.clear().send(block, (self + 1) % size).receive(result, (self + size - 1) % size));
        if (self == 0) {
            group.send(block, 1);
        } else if (self == 1) {
            group.receive(result, 0);
        }
        group.barrier();
    }

    /** Gives all members the first one's decision. It travels as a message, which warms that path up too. */
    boolean agree(boolean own) {
        if (group.rank() != 0) {
            return group.receiveMessage(0).orElseThrow()[0] != 0;
        }
        decision[0] = (byte) (own ? 1 : 0);
        group.broadcastMessage(decision);
        return own;
    }

    @Override
    public void close() {
        arena.close();
    }
}

package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.COUNT;
import static dev.muster.cpu.internal.collective.ControlFile.DIGEST;
import static dev.muster.cpu.internal.collective.ControlFile.SIGNATURE;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/** What all members of a call must agree on, as three words that travel in the cache line of each step's flag. */
@SuppressWarnings("EnumOrdinal") // Members have agreed on a version, and the ordinals never outlive the group.
final class Signature {
    private static final long UNEVEN = 1 << 24;
    private static final long SEND = 1 << 25;

    private long kind;
    private long count;
    private long digest;

    void set(Call call, int members) {
        Operation operation = call.operation();
        kind = operation.ordinal()
                | (long) call.type().ordinal() << 8
                | (long) call.reduceOp().ordinal() << 16
                | (call.isUneven() ? UNEVEN : 0)
                | (long) call.root() << 32;
        count = call.count();
        digest = 0;
        // The counts of an all-to-all differ from member to member, and are compared pair by pair instead.
        if (call.isUneven() && operation != Operation.ALL_TO_ALL) {
            Call.Blocks blocks = operation == Operation.ALL_GATHER ? call.destinationBlocks() : call.sourceBlocks();
            for (int member = 0; member < members; member++) {
                count += blocks.count(member);
                digest = Long.rotateLeft((digest + blocks.count(member) + 1) * 0x9E3779B97F4A7C15L, 29);
            }
        }
    }

    /** For the log, describes a batch by its first transfer, with the peer for a root, and the number of others. */
    void set(Batch batch) {
        Batch.Transfer first = batch.get(0);
        kind = Operation.EXCHANGE.ordinal()
                | (long) first.buffer().type().ordinal() << 8
                | (first.isSend() ? SEND : 0)
                | (long) first.peer() << 32;
        count = first.count();
        digest = batch.size() - 1L;
    }

    void writeTo(ControlFile file, long post) {
        file.set(post + SIGNATURE, kind);
        file.set(post + COUNT, count);
        file.set(post + DIGEST, digest);
    }

    boolean matches(ControlFile file, long post) {
        return file.get(post + SIGNATURE) == kind
                && file.get(post + COUNT) == count
                && file.get(post + DIGEST) == digest;
    }

    /** Describes the call behind a post. Different signatures give different descriptions. */
    static String describe(ControlFile file, long post) {
        long kind = file.get(post + SIGNATURE);
        long count = file.get(post + COUNT);
        Operation operation = Operation.values()[(int) (kind & 0xFF)];
        DataType type = DataType.values()[(int) ((kind >> 8) & 0xFF)];
        ReduceOp op = ReduceOp.values()[(int) ((kind >> 16) & 0xFF)];
        String data;
        if ((kind & UNEVEN) == 0) {
            data = count + " " + type;
        } else if (operation == Operation.ALL_TO_ALL) {
            data = "uneven " + type;
        } else {
            data = "%d %s in all, split as #%x".formatted(count, type, file.get(post + DIGEST));
        }
        if (operation == Operation.EXCHANGE) {
            long others = file.get(post + DIGEST);
            return ((kind & SEND) == 0 ? "receive(%s from %s)" : "send(%s to %s)").formatted(data, kind >> 32)
                    + (others == 0 ? "" : " and " + others + " more");
        }
        return operation
                + switch (operation) {
                    case ALL_REDUCE, REDUCE_SCATTER -> "(" + data + ", " + op + ")";
                    case REDUCE -> "(" + data + ", " + op + ", root " + (kind >> 32) + ")";
                    case BROADCAST, GATHER, SCATTER -> "(" + data + ", root " + (kind >> 32) + ")";
                    case ALL_GATHER, ALL_TO_ALL -> "(" + data + ")";
                    case BARRIER, REGISTER, EXCHANGE -> "";
                };
    }
}

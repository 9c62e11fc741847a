package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.COUNT;
import static dev.muster.cpu.internal.collective.ControlFile.DIGEST;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.internal.wording.CallText;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/**
 * What all members of a call must agree on. Most of it travels in the flag of each step, and for a brief call all of it
 * does: one store then announces the call and one load checks it. A detailed call adds a count and a digest.
 *
 * <pre>
 * bits  0-3   the mark: the low bits of a step's number
 *       4-7   brief, detailed, uneven, send
 *       8-31  operation, type and reduction, a byte each
 *       32-63 the count if brief, else the root
 * </pre>
 */
@SuppressWarnings("EnumOrdinal") // Members have agreed on a version, and the ordinals never outlive the group.
final class Signature {
    private static final long MARK = 0xF;
    private static final long BRIEF = 1 << 4;
    private static final long DETAILED = 1 << 5;
    private static final long UNEVEN = 1 << 6;
    private static final long SEND = 1 << 7;

    private long word;
    private long count;
    private long digest;

    void set(Call call, int members) {
        long kind = kind(call.operation(), call.type(), call.reduceOp());
        count = call.count();
        if (call.root() == 0 && count <= Integer.MAX_VALUE && !call.isUneven()) {
            word = kind | BRIEF | count << 32;
        } else {
            setDetailed(kind, call, members);
        }
    }

    private void setDetailed(long kind, Call call, int members) {
        Operation operation = call.operation();
        word = kind | DETAILED | (call.isUneven() ? UNEVEN : 0) | (long) call.root() << 32;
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
        word = kind(Operation.EXCHANGE, first.buffer().type(), ReduceOp.SUM)
                | DETAILED
                | (first.isSend() ? SEND : 0)
                | (long) first.peer() << 32;
        count = first.count();
        digest = batch.size() - 1L;
    }

    private static long kind(Operation operation, DataType type, ReduceOp op) {
        return (long) operation.ordinal() << 8 | (long) type.ordinal() << 16 | (long) op.ordinal() << 24;
    }

    /** Returns the flag that announces this call in a step. It is never zero. */
    long flag(long step) {
        return word | (step & MARK);
    }

    /** Returns whether a flag is that of a step, given that it is fewer than 16 steps from it. */
    static boolean marks(long flag, long step) {
        return ((flag ^ step) & MARK) == 0;
    }

    /** Writes what the flag does not hold. */
    void writeDetails(ControlFile file, long post) {
        if ((word & DETAILED) != 0) {
            file.set(post + COUNT, count);
            file.set(post + DIGEST, digest);
        }
    }

    /** Returns whether a post, whose flag has been acquired, is for the same call. */
    boolean matches(long flag, ControlFile file, long post) {
        return (flag & ~MARK) == word
                && ((word & DETAILED) == 0 || (file.get(post + COUNT) == count && file.get(post + DIGEST) == digest));
    }

    /** Describes the call behind a post. Different signatures give different descriptions. */
    static String describe(long flag, ControlFile file, long post) {
        boolean brief = (flag & BRIEF) != 0;
        long count = brief ? flag >> 32 : file.get(post + COUNT);
        long root = brief ? 0 : flag >> 32;
        Operation operation = Operation.values()[(int) ((flag >> 8) & 0xFF)];
        DataType type = DataType.values()[(int) ((flag >> 16) & 0xFF)];
        ReduceOp op = ReduceOp.values()[(int) ((flag >> 24) & 0xFF)];
        String data;
        if ((flag & UNEVEN) == 0) {
            data = count + " " + type;
        } else if (operation == Operation.ALL_TO_ALL) {
            data = "uneven " + type;
        } else {
            data = "%d %s in all, split as #%x".formatted(count, type, file.get(post + DIGEST));
        }
        return operation == Operation.EXCHANGE
                ? CallText.ofExchange((flag & SEND) != 0, data, root, file.get(post + DIGEST))
                : CallText.of(operation, data, op, root);
    }
}

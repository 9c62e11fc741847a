package dev.muster.internal.backend;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.Operation;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * What all members of a call must agree on, packed into two words. Members make the same call exactly if both words are
 * equal. The static methods give the words without allocating; the record is for errors.
 *
 * <pre>
 * header bits  0-3   zero, and free for a backend's own use
 *              4-9   operation
 *              10-15 data type
 *              16-19 reduction
 *              20-23 flags: uneven counts, message, sends, receives
 *              24-43 root, or the peer of a transfer
 *              44-63 in a batch, the number of transfers after the first
 *              24-63 with uneven counts, which have no root: a hash of the counts
 * </pre>
 *
 * @param header the fields above
 * @param count the elements in one block, or with uneven counts in all blocks
 */
@SuppressWarnings("EnumOrdinal") // Members have agreed on a release, and the ordinals never outlive the group.
public record CallSignature(long header, long count) {
    /** The bits of a header that a backend may use. It clears them before it makes a signature of the header. */
    public static final long FREE_BITS = 0xF;

    private static final int OPERATION = 4;
    private static final int TYPE = 10;
    private static final int REDUCTION = 16;
    private static final long UNEVEN = 1 << 20;
    private static final long MESSAGE = 1 << 21;
    private static final long SENDS = 1 << 22;
    private static final long RECEIVES = 1 << 23;
    private static final int RANK = 24;
    private static final int OTHER_TRANSFERS = 44;
    private static final int MOST_OTHER_TRANSFERS = (1 << 20) - 1;

    /** Returns the signature of a collective call in a group of {@code members}. */
    public static CallSignature of(Call call, int members) {
        return new CallSignature(headerOf(call, members), countOf(call, members));
    }

    /** Returns the header of a collective call. */
    public static long headerOf(Call call, int members) {
        return call instanceof CoreCall own ? own.header() : computeHeader(call, members);
    }

    /** Computes the header of a collective call from its arguments. */
    public static long computeHeader(Call call, int members) {
        long header = evenHeader(call.operation(), call.type(), call.reduceOp(), call.root());
        return call.isUneven() ? header | UNEVEN | hashOfCounts(call, members) << RANK : header;
    }

    /** Returns the header of a collective call whose counts are even. */
    public static long evenHeader(Operation operation, DataType type, ReduceOp op, int root) {
        return pack(operation, type, op) | rank(root);
    }

    /** Returns the count of a collective call. */
    public static long countOf(Call call, int members) {
        if (!call.isUneven() || call.operation() == Operation.ALL_TO_ALL) {
            return call.count();
        }
        Call.Blocks blocks = sharedBlocks(call);
        return blocks.offset(members - 1) + blocks.count(members - 1) - blocks.offset(0);
    }

    /** Returns the header that a send and the receive that takes it share. Their count is that of the transfer. */
    public static long headerOf(Batch.Transfer transfer) {
        return pack(Operation.EXCHANGE, transfer.buffer().type(), ReduceOp.SUM);
    }

    /** Returns a header for the log, which shows a batch by its first transfer. Peers do not compare it. */
    public static long logHeaderOf(Batch batch) {
        Batch.Transfer first = batch.get(0);
        long others = Math.min(batch.size() - 1, MOST_OTHER_TRANSFERS);
        return headerOf(first) | (first.isSend() ? SENDS : RECEIVES) | rank(first.peer()) | others << OTHER_TRANSFERS;
    }

    /** Marks the header of a broadcast that carries a message, or part of one. */
    public static long asMessage(long header) {
        return header | MESSAGE;
    }

    /** Returns a message's header for the log, where the root's count is the message's length. */
    public static long logHeaderOfMessage(long header, boolean root) {
        return header | (root ? SENDS : RECEIVES);
    }

    private static long pack(Operation operation, DataType type, ReduceOp op) {
        return (long) operation.ordinal() << OPERATION
                | (long) type.ordinal() << TYPE
                | (long) op.ordinal() << REDUCTION;
    }

    private static long rank(int rank) {
        return (long) rank << RANK;
    }

    /** The counts of an all-to-all differ from member to member, so backends compare them pair by pair instead. */
    private static long hashOfCounts(Call call, int members) {
        long hash = 0;
        if (call.operation() != Operation.ALL_TO_ALL) {
            Call.Blocks blocks = sharedBlocks(call);
            for (int member = 0; member < members; member++) {
                hash = Long.rotateLeft((hash + blocks.count(member) + 1) * 0x9E3779B97F4A7C15L, 29);
            }
        }
        return hash;
    }

    /** Returns the blocks of an uneven all-gather or reduce-scatter, whose counts are the same on all members. */
    public static Call.Blocks sharedBlocks(Call call) {
        return call.operation() == Operation.ALL_GATHER ? call.destinationBlocks() : call.sourceBlocks();
    }

    /**
     * Returns the failure for members whose calls are not all equal. It blames those that differ from the most common
     * call, or in a tie from the earliest, so members that pass the same lists blame the same ranks.
     *
     * @param ranks the members' world ranks
     * @param calls for each of them its signature, or any other description of its call
     */
    public static CommunicationException mismatch(List<Integer> ranks, List<?> calls) {
        Map<Object, List<Integer>> callers = IntStream.range(0, calls.size())
                .boxed()
                .collect(groupingBy(calls::get, LinkedHashMap::new, mapping(ranks::get, toList())));
        Object common = Collections.max(
                callers.keySet(),
                Comparator.comparingInt(
                        call -> callers.getOrDefault(call, List.of()).size()));
        int witness = ranks.get(calls.indexOf(common));
        callers.remove(common);
        var odd = callers.entrySet().iterator().next();
        return new CommunicationException(
                Reason.MISMATCH,
                callers.values().stream().flatMap(List::stream).toList(),
                "rank " + witness + " called " + common + ", but rank "
                        + odd.getValue().getFirst() + " called " + odd.getKey());
    }

    /** Returns what the call does. */
    public Operation operation() {
        return Operation.values()[field(OPERATION, TYPE - OPERATION)];
    }

    private int field(int shift, int bits) {
        return (int) (header >>> shift) & ((1 << bits) - 1);
    }

    private boolean has(long flag) {
        return (header & flag) != 0;
    }

    /** Spells the call as errors show it, such as {@code all-reduce(8 fp32, sum)}. */
    @Override
    public String toString() {
        int rank = field(RANK, OTHER_TRANSFERS - RANK);
        if (has(MESSAGE)) {
            return has(SENDS)
                    ? "broadcastMessage(" + count + " bytes)"
                    : (has(RECEIVES) ? "receiveMessage" : "broadcastMessage") + "(root " + rank + ")";
        }
        Operation operation = operation();
        ReduceOp op = ReduceOp.values()[field(REDUCTION, 4)];
        return switch (operation) {
            case ALL_REDUCE, REDUCE_SCATTER -> operation + "(" + elements() + ", " + op + ")";
            case REDUCE -> operation + "(" + elements() + ", " + op + ", root " + rank + ")";
            case BROADCAST, GATHER, SCATTER -> operation + "(" + elements() + ", root " + rank + ")";
            case ALL_GATHER, ALL_TO_ALL -> operation + "(" + elements() + ")";
            case BARRIER, REGISTER -> operation.toString();
            case EXCHANGE -> has(SENDS | RECEIVES) ? batch(rank) : "a transfer of " + elements();
        };
    }

    private String elements() {
        DataType type = DataType.values()[field(TYPE, REDUCTION - TYPE)];
        if (!has(UNEVEN)) {
            return count + " " + type;
        }
        return operation() == Operation.ALL_TO_ALL
                ? "uneven " + type
                : "%d %s in uneven counts with hash %x".formatted(count, type, header >>> RANK);
    }

    private String batch(int peer) {
        long others = header >>> OTHER_TRANSFERS;
        return (has(SENDS) ? "send(" + elements() + " to " : "receive(" + elements() + " from ") + peer + ")"
                + (others > 0 ? " and " + others + " more" : "");
    }
}

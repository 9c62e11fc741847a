package dev.muster.cpu.internal.tcp;

import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.internal.wording.CallText;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The words that go before every message. Its receiver knows which to expect, so any others are a mismatch, and show
 * what the sender meant. A label is ASCII, and its length fits in one byte.
 */
final class Labels {
    /** Says that all blocks of an uneven all-to-all had the counts that this member expected. */
    static final String CONFIRMATION = "the end of an all-to-all";

    private static final int MOST_COUNTS_SHOWN = 8;

    private Labels() {}

    static String of(Transfer transfer) {
        return transfer.count() + " " + transfer.buffer().type();
    }

    /** Describes all that the members of a collective call must agree on. */
    static String of(Call call, int members) {
        String data = (call.isUneven() ? counts(call, members) : String.valueOf(call.count())) + " " + call.type();
        return CallText.of(call.operation(), data, call.reduceOp(), call.root()) + " as call " + call.sequence();
    }

    private static String counts(Call call, int members) {
        if (call.operation() == Operation.ALL_TO_ALL) {
            return "uneven";
        }
        Call.Blocks blocks = call.operation() == Operation.ALL_GATHER ? call.destinationBlocks() : call.sourceBlocks();
        List<Long> counts = IntStream.range(0, members).mapToObj(blocks::count).toList();
        return members <= MOST_COUNTS_SHOWN ? counts.toString() : "counts #" + Integer.toHexString(counts.hashCode());
    }
}

package dev.muster.internal.call;

import dev.muster.collective.Operation;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A communicator's last few calls, for error messages. The thread that runs a call writes it without a lock, so a
 * thread that reports a failure at the same moment may show one entry half old and half new.
 */
final class CallHistory {
    private static final int DEPTH = 4;

    private final Entry[] entries = new Entry[DEPTH];
    private long calls;

    CallHistory() {
        Arrays.setAll(entries, _ -> new Entry());
    }

    void add(CallRecord call) {
        Entry entry = entries[(int) (calls++ % DEPTH)];
        entry.sequence = call.sequence();
        entry.signature.set(call);
    }

    /** Returns the calls, oldest first. */
    List<String> calls() {
        long end = calls;
        return LongStream.range(Math.max(0, end - DEPTH), end)
                .mapToObj(i -> entries[(int) (i % DEPTH)].toString())
                .toList();
    }

    /** Returns a line to append to a message, or nothing if no call is known. */
    static String describe(int rank, List<String> calls) {
        return calls.isEmpty() ? "" : "\n  last calls of rank " + rank + ", oldest first: " + String.join(", ", calls);
    }

    private static final class Entry {
        final Signature signature = new Signature();
        long sequence;

        @Override
        public String toString() {
            return (signature.operation() == Operation.EXCHANGE ? "" : "#" + sequence + " ") + signature;
        }
    }
}

package dev.muster.internal.call;

import dev.muster.collective.Operation;
import java.util.Arrays;
import java.util.StringJoiner;

/**
 * A communicator's last few calls, for error messages. The thread that runs a call writes it without a lock, so a
 * thread that reports a failure at the same moment may show one entry half old and half new.
 */
final class History {
    private static final int DEPTH = 4;

    private final Entry[] entries = new Entry[DEPTH];
    private long calls;

    History() {
        Arrays.setAll(entries, _ -> new Entry());
    }

    void add(CallRecord call) {
        Entry entry = entries[(int) (calls++ % DEPTH)];
        entry.sequence = call.sequence();
        entry.signature.set(call);
        entry.bytes = call.arguments().bytes();
    }

    /** Returns a line to append to a message, or nothing before the first call. */
    String describe() {
        StringJoiner text = new StringJoiner(", ", "\n  its last calls, oldest first: ", "").setEmptyValue("");
        long end = calls;
        for (long i = Math.max(0, end - DEPTH); i < end; i++) {
            text.add(entries[(int) (i % DEPTH)].toString());
        }
        return text.toString();
    }

    private static final class Entry {
        final Signature signature = new Signature();
        long sequence;
        long bytes;

        @Override
        public String toString() {
            return signature.operation() == Operation.EXCHANGE
                    ? "exchange(" + bytes + " bytes)"
                    : "#" + sequence + " " + signature;
        }
    }
}

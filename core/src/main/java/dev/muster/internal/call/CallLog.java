package dev.muster.internal.call;

import dev.muster.collective.Operation;
import dev.muster.internal.backend.CallSignature;
import dev.muster.internal.backend.SharedCallLog;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A member's last calls, for error messages. If the backend shares memory the log is kept there, where peers can read
 * it even when the member is stopped or dead. It is written without a lock, so a reader may see an entry half written.
 *
 * <p>An engine repeats its calls, so an entry stands for a run of equal ones, and a repeat costs one store.
 *
 * <pre>
 * 0     4 entries, used in turn: the number of the run's first call, counted from 1; its sequence number; its signature
 * 128   the number of calls so far
 * </pre>
 */
public final class CallLog {
    private static final int ENTRIES = 4;
    private static final int ENTRY_BYTES = 4 * Long.BYTES;
    private static final int FIRST_CALL = 0;
    private static final int SEQUENCE = 8;
    private static final int HEADER = 16;
    private static final int COUNT = 24;
    private static final int TOTAL = ENTRIES * ENTRY_BYTES;

    private final int self;
    private ByteBuffer own = privateMemory();
    private @Nullable IntFunction<MemorySegment> shared;
    private long total;
    private int runs;
    private long lastHeader = -1;
    private long lastCount;

    public CallLog(int self) {
        this.self = self;
    }

    private static ByteBuffer privateMemory() {
        return ByteBuffer.allocate(SharedCallLog.LOG_BYTES).order(ByteOrder.nativeOrder());
    }

    private static ByteBuffer view(MemorySegment log) {
        return log.asByteBuffer().order(ByteOrder.nativeOrder());
    }

    /** Moves the log, before the first call, to memory that peers can read. */
    public synchronized void share(IntFunction<MemorySegment> logOfMember) {
        shared = logOfMember;
        own = view(logOfMember.apply(self));
    }

    /** Moves the log back to this member's own memory. */
    public synchronized void unshare() {
        shared = null;
        own = privateMemory().put(0, own, 0, SharedCallLog.LOG_BYTES);
    }

    void add(long sequence, long header, long count) {
        total++;
        if (header != lastHeader || count != lastCount) {
            lastHeader = header;
            lastCount = count;
            int entry = (runs++ & (ENTRIES - 1)) * ENTRY_BYTES;
            own.putLong(entry + FIRST_CALL, total)
                    .putLong(entry + SEQUENCE, sequence)
                    .putLong(entry + HEADER, header)
                    .putLong(entry + COUNT, count);
        }
        own.putLong(TOTAL, total);
    }

    /** Describes this member's last calls, oldest first. */
    synchronized List<String> ownCalls() {
        return calls(own);
    }

    /** Describes a peer's last calls, or returns nothing if logs are not shared. */
    synchronized List<String> callsOf(int member) {
        if (shared == null) {
            return List.of();
        }
        List<String> calls = calls(view(shared.apply(member)));
        return calls.isEmpty() ? List.of("none") : calls;
    }

    private static List<String> calls(ByteBuffer log) {
        long last = log.getLong(TOTAL);
        return LongStream.rangeClosed(Math.max(1, last - ENTRIES + 1), last)
                .mapToObj(number -> describe(log, number))
                .flatMap(Optional::stream)
                .toList();
    }

    /** Describes a call, unless its run has been overwritten meanwhile. */
    private static Optional<String> describe(ByteBuffer log, long number) {
        return IntStream.range(0, ENTRIES)
                .mapToObj(index -> index * ENTRY_BYTES)
                .filter(entry -> log.getLong(entry + FIRST_CALL) > 0 && log.getLong(entry + FIRST_CALL) <= number)
                .max(Comparator.comparingLong(entry -> log.getLong(entry + FIRST_CALL)))
                .map(entry -> {
                    var call = new CallSignature(log.getLong(entry + HEADER), log.getLong(entry + COUNT));
                    long sequence = log.getLong(entry + SEQUENCE) + number - log.getLong(entry + FIRST_CALL);
                    return (call.operation() == Operation.EXCHANGE ? "" : "#" + sequence + " ") + call;
                });
    }

    /** Returns a line to append to a message, or nothing if no call is known. */
    static String line(int rank, List<String> calls) {
        return calls.isEmpty() ? "" : "\n  last calls of rank " + rank + ", oldest first: " + String.join(", ", calls);
    }
}

package dev.muster.internal.call;

import dev.muster.collective.Operation;
import dev.muster.internal.backend.CallSignature;
import dev.muster.internal.backend.SharedCallLog;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A member's last calls, for error messages. If the backend shares memory the log is kept there, where peers can read it
 * even when the member is stopped or dead. It is written without a lock, so a reader may see an entry half written.
 *
 * <pre>
 * 0    4 entries of 24 bytes, used in turn: sequence number, signature's header, signature's count
 * 96   the number of calls so far
 * </pre>
 */
public final class CallLog {
    private static final int ENTRIES = 4;
    private static final int ENTRY_BYTES = 3 * Long.BYTES;
    private static final int TOTAL = ENTRIES * ENTRY_BYTES;

    private final int self;
    private ByteBuffer own = privateMemory();
    private @Nullable IntFunction<MemorySegment> shared;
    private long total;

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
        int entry = (int) (total & (ENTRIES - 1)) * ENTRY_BYTES;
        own.putLong(entry, sequence)
                .putLong(entry + Long.BYTES, header)
                .putLong(entry + 2 * Long.BYTES, count)
                .putLong(TOTAL, ++total);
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
        long end = log.getLong(TOTAL);
        return LongStream.range(Math.max(0, end - ENTRIES), end)
                .mapToObj(call -> describe(log, (int) (call % ENTRIES) * ENTRY_BYTES))
                .toList();
    }

    private static String describe(ByteBuffer log, int entry) {
        var call = new CallSignature(log.getLong(entry + Long.BYTES), log.getLong(entry + 2 * Long.BYTES));
        return (call.operation() == Operation.EXCHANGE ? "" : "#" + log.getLong(entry) + " ") + call;
    }

    /** Returns a line to append to a message, or nothing if no call is known. */
    static String line(int rank, List<String> calls) {
        return calls.isEmpty() ? "" : "\n  last calls of rank " + rank + ", oldest first: " + String.join(", ", calls);
    }
}

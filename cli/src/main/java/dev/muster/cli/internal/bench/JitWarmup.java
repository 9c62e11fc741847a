package dev.muster.cli.internal.bench;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Makes a series' calls until the JIT compiler has nothing left to do on any rank. A count of calls cannot stand in for
 * that: a reduction is slow for its first few tenths of a second, and the path of a call for tens of thousands of calls.
 *
 * <p>All sizes and placements take turns, since code that was compiled for one is thrown away when it meets another.
 */
final class JitWarmup {
    /** Longer than one compilation takes on a core that it shares, since only those that have ended are counted. */
    private static final Duration QUIET = Duration.ofMillis(300);

    /** Stragglers keep coming for many seconds, in code that is not timed. */
    private static final long NEGLIGIBLE_MILLIS = 10;

    private static final long BYTES_PER_TURN = 2 << 20;
    private static final int MOST_CALLS_PER_TURN = 256;

    /** A loop is compiled whole, and not just from its middle, only if it is entered often. */
    private static final int CALLS_PER_ENTRY = 4;

    private static final long SMALL_COUNT = 256;

    private record Part(TimedLoop loop, long bytes) {}

    private final Duration limit;
    private final List<Part> parts = new ArrayList<>();
    private final @Nullable CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();

    JitWarmup(Duration limit) {
        this.limit = limit;
    }

    /** Returns a series' counts, no closer than a factor of two, and a small one with which calls are many. */
    static List<Long> counts(SizeSeries series) {
        List<Long> counts =
                new ArrayList<>(List.of(Math.min(SMALL_COUNT, series.counts().getFirst())));
        for (long count : series.counts()) {
            if (count > 0 && count >= 2 * counts.getLast()) {
                counts.add(count);
            }
        }
        return counts;
    }

    void add(TimedLoop loop, long bytes) {
        parts.add(new Part(loop, Math.max(1, bytes)));
    }

    /** Runs on all ranks together; {@code poll} gives each the figures of all, so that they stop on the same turn. */
    void run(DoubleFunction<double[]> poll) {
        long start = System.nanoTime();
        long quietSince = start;
        long compiled = compiledMillis();
        boolean more = true;
        for (long turn = 0; more; turn++) {
            for (Part part : parts) {
                take(part, turn);
            }
            long now = System.nanoTime();
            if (compiledMillis() - compiled > NEGLIGIBLE_MILLIS) {
                compiled = compiledMillis();
                quietSince = now;
            }
            boolean wanted = now - quietSince < QUIET.toNanos() && now - start < limit.toNanos();
            more = Arrays.stream(poll.apply(wanted ? 1 : 0)).anyMatch(vote -> vote == 1);
        }
    }

    /** Every size moves about as many bytes, so the largest sit some turns out. */
    private static void take(Part part, long turn) {
        if (turn % Math.ceilDiv(part.bytes(), BYTES_PER_TURN) == 0) {
            int calls = Math.clamp(BYTES_PER_TURN / part.bytes(), 1, MOST_CALLS_PER_TURN);
            for (; calls > 0; calls -= CALLS_PER_ENTRY) {
                part.loop().run(Math.min(calls, CALLS_PER_ENTRY));
            }
        }
    }

    private long compiledMillis() {
        return compiler != null && compiler.isCompilationTimeMonitoringSupported()
                ? compiler.getTotalCompilationTime()
                : 0;
    }
}

package dev.muster.testkit.internal.deadlock;

import static java.util.stream.Collectors.joining;

import dev.muster.testkit.internal.deadlock.ThreadDump.Sample;
import java.lang.management.ThreadInfo;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Says who waits for whom: a line for each thread that acts for a rank, and their stacks as suppressed exceptions. */
final class DeadlockReport {
    private static final Pattern STREAM_THREAD = Pattern.compile("muster-stream-(\\d+)-\\d+");

    /** Muster's own frames lie in these, and an engine's in none. */
    private static final Pattern LIBRARY =
            Pattern.compile("dev\\.muster\\.((.*\\.)?internal\\..*|(collective|context|layout)\\..*|[A-Z][^.]*)");

    private DeadlockReport() {}

    private record Line(int rank, String text, Optional<ThreadInfo> thread) {}

    /** Describes a deadlock, given the id of each rank's own thread. */
    static AssertionError of(ThreadDump snapshot, Map<Long, Integer> rankThreads) {
        List<Line> lines = new ArrayList<>();
        rankThreads.forEach((id, rank) -> {
            Sample own = snapshot.threads().get(id);
            lines.add(
                    own == null
                            ? new Line(rank, "rank " + rank + " has returned", Optional.empty())
                            : line(rank, "", own));
        });
        snapshot.threads().forEach((id, sample) -> {
            if (!rankThreads.containsKey(id)) {
                String name = sample.thread().getThreadName();
                rankOf(sample).ifPresent(rank -> lines.add(line(rank, ", on thread " + name + ",", sample)));
            }
        });
        lines.sort(Comparator.comparingInt(Line::rank).thenComparing(Line::text));
        AssertionError report = new AssertionError("deadlock: no thread can go on"
                + lines.stream().map(line -> "\n  " + line.text()).collect(joining()));
        lines.forEach(line -> line.thread().map(Stack::new).ifPresent(report::addSuppressed));
        return report;
    }

    /** Returns whom a helper or a stream acts for, unless that is unknown or the stream has no work. */
    private static Optional<Integer> rankOf(Sample sample) {
        if (sample.peerWait() != null) {
            return Optional.of(sample.peerWait().rank());
        }
        Matcher stream = STREAM_THREAD.matcher(sample.thread().getThreadName());
        boolean busy =
                frames(sample).anyMatch(frame -> !frame.getClassName().contains(".HostStream")) || awaitsStream(sample);
        return stream.matches() && busy ? Optional.of(Integer.valueOf(stream.group(1))) : Optional.empty();
    }

    private static Line line(int rank, String thread, Sample sample) {
        String caller = frames(sample)
                .filter(frame -> !LIBRARY.matcher(frame.getClassName()).matches())
                .findFirst()
                .filter(frame -> frame.getFileName() != null)
                .map(frame -> " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")")
                .orElse("");
        return new Line(
                rank, "rank " + rank + thread + " waits for " + object(sample) + caller, Optional.of(sample.thread()));
    }

    private static String object(Sample sample) {
        if (sample.peerWait() != null) {
            List<Integer> ranks = sample.awaited();
            return (ranks.size() == 1 ? "rank " : "ranks ")
                    + ranks.stream().map(String::valueOf).collect(joining(", "))
                    + " in " + sample.peerWait().place();
        }
        if (ThreadActivity.awaitsEnqueuedCalls(sample.thread())) {
            return "a call that it enqueued earlier";
        }
        return awaitsStream(sample) ? "a stream" : "another thread";
    }

    private static boolean awaitsStream(Sample sample) {
        return frames(sample)
                .limit(1)
                .anyMatch(frame -> frame.getClassName().endsWith(".HostStream")
                        && frame.getMethodName().equals("await"));
    }

    private static Stream<StackTraceElement> frames(Sample sample) {
        return ThreadActivity.ownFrames(List.of(sample.thread().getStackTrace()));
    }

    private static final class Stack extends Exception {
        private static final long serialVersionUID = 1;

        Stack(ThreadInfo thread) {
            super(thread.getThreadName());
            setStackTrace(thread.getStackTrace());
        }
    }
}

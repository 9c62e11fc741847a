package dev.muster.testkit.internal.watch;

import static java.util.stream.Collectors.joining;

import dev.muster.testkit.internal.watch.Snapshot.Sighting;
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
final class Report {
    private static final Pattern STREAM_THREAD = Pattern.compile("muster-stream-(\\d+)-\\d+");

    /** Muster's own frames lie in these, and an engine's in none. */
    private static final Pattern LIBRARY =
            Pattern.compile("dev\\.muster\\.((.*\\.)?internal\\..*|(collective|context|layout)\\..*|[A-Z][^.]*)");

    private Report() {}

    private record Line(int rank, String text, Optional<ThreadInfo> thread) {}

    /** Describes a deadlock, given the id of each rank's own thread. */
    static AssertionError of(Snapshot snapshot, Map<Long, Integer> rankThreads) {
        List<Line> lines = new ArrayList<>();
        rankThreads.forEach((id, rank) -> {
            Sighting own = snapshot.threads().get(id);
            lines.add(
                    own == null
                            ? new Line(rank, "rank " + rank + " has returned", Optional.empty())
                            : line(rank, "", own));
        });
        snapshot.threads().forEach((id, sighting) -> {
            if (!rankThreads.containsKey(id)) {
                String name = sighting.thread().getThreadName();
                rankOf(sighting).ifPresent(rank -> lines.add(line(rank, ", on thread " + name + ",", sighting)));
            }
        });
        lines.sort(Comparator.comparingInt(Line::rank).thenComparing(Line::text));
        AssertionError report = new AssertionError("deadlock: no thread can go on"
                + lines.stream().map(line -> "\n  " + line.text()).collect(joining()));
        lines.forEach(line -> line.thread().map(Stack::new).ifPresent(report::addSuppressed));
        return report;
    }

    /** Returns whom a helper or a stream acts for, unless that is unknown or the stream has no work. */
    private static Optional<Integer> rankOf(Sighting sighting) {
        if (sighting.stay() != null) {
            return Optional.of(sighting.stay().rank());
        }
        Matcher stream = STREAM_THREAD.matcher(sighting.thread().getThreadName());
        boolean busy = frames(sighting).anyMatch(frame -> !frame.getClassName().contains(".HostStream"))
                || awaitsStream(sighting);
        return stream.matches() && busy ? Optional.of(Integer.valueOf(stream.group(1))) : Optional.empty();
    }

    private static Line line(int rank, String thread, Sighting sighting) {
        String caller = frames(sighting)
                .filter(frame -> !LIBRARY.matcher(frame.getClassName()).matches())
                .findFirst()
                .filter(frame -> frame.getFileName() != null)
                .map(frame -> " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")")
                .orElse("");
        return new Line(
                rank,
                "rank " + rank + thread + " waits for " + object(sighting) + caller,
                Optional.of(sighting.thread()));
    }

    private static String object(Sighting sighting) {
        if (sighting.stay() != null) {
            List<Integer> ranks = sighting.awaited();
            return (ranks.size() == 1 ? "rank " : "ranks ")
                    + ranks.stream().map(String::valueOf).collect(joining(", "))
                    + " in " + sighting.stay().place();
        }
        if (Stance.awaitsEnqueuedCalls(sighting.thread())) {
            return "a call that it enqueued earlier";
        }
        return awaitsStream(sighting) ? "a stream" : "another thread";
    }

    private static boolean awaitsStream(Sighting sighting) {
        return frames(sighting)
                .limit(1)
                .anyMatch(frame -> frame.getClassName().endsWith(".HostStream")
                        && frame.getMethodName().equals("await"));
    }

    private static Stream<StackTraceElement> frames(Sighting sighting) {
        return Stance.ownFrames(List.of(sighting.thread().getStackTrace()));
    }

    private static final class Stack extends Exception {
        private static final long serialVersionUID = 1;

        Stack(ThreadInfo thread) {
            super(thread.getThreadName());
            setStackTrace(thread.getStackTrace());
        }
    }
}

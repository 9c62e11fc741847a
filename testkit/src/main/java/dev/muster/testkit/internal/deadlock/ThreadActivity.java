package dev.muster.testkit.internal.deadlock;

import java.lang.management.ThreadInfo;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What a thread's stack and state say about its power to move by itself. In doubt, it has that power. */
enum ThreadActivity {
    /** It belongs to the JVM or the test runner, and so runs none of the test's code. */
    UNRELATED,
    /** It sleeps until another thread wakes it or gives it work. */
    WAITING_FOR_THREAD,
    /** It wakes now and then, only to see whether another thread has acted. */
    POLLING,
    /** It runs, or waits for a time, for input or for something unknown. */
    ACTIVE;

    private static final List<String> RUNNERS = List.of(
            "org.junit.",
            "org.apache.maven.surefire.",
            "org.gradle.",
            "worker.org.gradle.",
            "com.intellij.",
            "org.eclipse.jdt.");

    /** These have only the JDK's frames. The last acts only when another thread has released a monitor. */
    private static final List<String> UNRELATED_NAMES =
            List.of("surefire-", "junit-jupiter-timeout-watcher", "VirtualThread-unblocker");

    private static final List<String> JVM_CHORES =
            List.of("java.lang.ref.Reference$", "jdk.internal.ref.CleanerImpl", "jdk.jfr.");

    /** Judges a thread that is in no call and forms no group. */
    static ThreadActivity of(ThreadInfo thread) {
        List<StackTraceElement> stack = List.of(thread.getStackTrace());
        Optional<StackTraceElement> origin = ownFrames(stack.reversed()).findFirst();
        if (stack.isEmpty()
                || startsWithAny(thread.getThreadName(), UNRELATED_NAMES)
                || origin.map(frame -> isIn(frame, RUNNERS))
                        .orElseGet(() -> stack.stream().anyMatch(frame -> isIn(frame, JVM_CHORES)))) {
            return UNRELATED;
        }
        // A carrier seems to wait while its virtual thread runs; and the runner's code may wait for a bystander.
        if (has(stack, "jdk.internal.vm.Continuation", "run")
                || ownFrames(stack).limit(1).anyMatch(frame -> isIn(frame, RUNNERS))) {
            return ACTIVE;
        }
        if (awaitsEnqueuedCalls(thread)) {
            return POLLING;
        }
        return switch (thread.getThreadState()) {
            case WAITING -> WAITING_FOR_THREAD;
            case BLOCKED -> thread.getLockOwnerId() == -1 ? ACTIVE : WAITING_FOR_THREAD;
            case TIMED_WAITING -> isIdleWorker(stack) ? WAITING_FOR_THREAD : ACTIVE;
            default -> ACTIVE;
        };
    }

    static boolean awaitsEnqueuedCalls(ThreadInfo thread) {
        return has(List.of(thread.getStackTrace()), "dev.muster.internal.call.HostSequencer", "awaitFinished");
    }

    /** When such a thread's time is up, it only ends. That of a scheduler runs a task. */
    private static boolean isIdleWorker(List<StackTraceElement> stack) {
        return has(stack, "java.util.concurrent.ForkJoinPool", "awaitWork")
                || (has(stack, "java.util.concurrent.ThreadPoolExecutor", "getTask")
                        && stack.stream()
                                .noneMatch(frame -> frame.getClassName().contains("Delay")));
    }

    /** Returns the frames that are not the JDK's. */
    static Stream<StackTraceElement> ownFrames(List<StackTraceElement> stack) {
        return stack.stream().filter(frame -> !isIn(frame, List.of("java.", "jdk.", "sun.")));
    }

    private static boolean has(List<StackTraceElement> stack, String type, String method) {
        return stack.stream()
                .anyMatch(frame -> frame.getClassName().equals(type)
                        && frame.getMethodName().equals(method));
    }

    private static boolean isIn(StackTraceElement frame, List<String> packages) {
        return startsWithAny(frame.getClassName(), packages);
    }

    private static boolean startsWithAny(String name, List<String> prefixes) {
        return prefixes.stream().anyMatch(name::startsWith);
    }
}

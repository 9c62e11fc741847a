package dev.muster.testkit.internal.deadlock;

import java.lang.management.LockInfo;
import java.lang.management.ThreadInfo;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.stream.Stream;

/** Whether a thread can go on by itself, judged from its stack and state. In doubt, it can. */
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

    /**
     * The names of unrelated threads that have only the JDK's frames. The last acts only when another thread has
     * released a monitor.
     */
    private static final List<String> UNRELATED_NAMES =
            List.of("surefire-", "junit-jupiter-timeout-watcher", "VirtualThread-unblocker");

    /** The JVM's own threads that handle references, and those of the flight recorder. */
    private static final List<String> JVM_PACKAGES = List.of("java.lang.ref.", "jdk.jfr.");

    /** The queues on which a pool's idle worker polls until it may end. A scheduler, which has timers, uses none of them. */
    private static final List<String> WORK_QUEUES = Stream.of(
                    SynchronousQueue.class,
                    LinkedBlockingQueue.class,
                    LinkedBlockingDeque.class,
                    ArrayBlockingQueue.class,
                    LinkedTransferQueue.class)
            .map(Class::getName)
            .toList();

    /** Judges a thread that is in no call and forms no group. */
    static ThreadActivity of(ThreadInfo thread, Set<Long> platformThreads) {
        List<StackTraceElement> stack = List.of(thread.getStackTrace());
        Optional<StackTraceElement> origin = ownFrames(stack.reversed()).findFirst();
        if (stack.isEmpty()
                || startsWithAny(thread.getThreadName(), UNRELATED_NAMES)
                || origin.map(frame -> isIn(frame, RUNNERS))
                        .orElseGet(() -> stack.stream().anyMatch(frame -> isIn(frame, JVM_PACKAGES)))) {
            return UNRELATED;
        }
        // A carrier is shown as waiting for the virtual thread that it runs. The runner's code may wait for an
        // unrelated one.
        boolean awaitsVirtualThread =
                thread.getLockOwnerId() != -1 && !platformThreads.contains(thread.getLockOwnerId());
        if (awaitsVirtualThread || ownFrames(stack).limit(1).anyMatch(frame -> isIn(frame, RUNNERS))) {
            return ACTIVE;
        }
        if (awaitsEnqueuedCalls(thread)) {
            return POLLING;
        }
        return switch (thread.getThreadState()) {
            case WAITING -> WAITING_FOR_THREAD;
            case BLOCKED -> thread.getLockOwnerId() == -1 ? ACTIVE : WAITING_FOR_THREAD;
            case TIMED_WAITING -> origin.isEmpty() && isIdleWorker(thread) ? WAITING_FOR_THREAD : ACTIVE;
            default -> ACTIVE;
        };
    }

    static boolean awaitsEnqueuedCalls(ThreadInfo thread) {
        return has(List.of(thread.getStackTrace()), "dev.muster.internal.call.HostSequencer", "awaitFinished");
    }

    /** Returns whether a thread with only the JDK's frames waits for work, so that when its time is up it merely ends. */
    private static boolean isIdleWorker(ThreadInfo thread) {
        LockInfo blocker = thread.getLockInfo();
        return (blocker != null && blocker.getClassName().equals(ForkJoinPool.class.getName()))
                || WORK_QUEUES.stream().anyMatch(queue -> has(List.of(thread.getStackTrace()), queue, "poll"));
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

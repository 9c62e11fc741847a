package dev.muster.it.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.internal.cuda.Polling;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Runs tests that need a CUDA driver: on the stand-in during the build, and on a real one from the GPU bundle. Each
 * argument is a class of this package, or {@code Class#method}.
 */
final class GpuSuite {
    private GpuSuite() {}

    public static void main(String[] tests) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(
                                        Stream.of(tests).map(GpuSuite::select).toList())
                                .build(),
                        listener);
        TestExecutionSummary summary = listener.getSummary();
        summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), 30);
        System.out.printf(
                "%d passed, %d failed, %d skipped%n",
                summary.getTestsSucceededCount(), summary.getTotalFailureCount(), summary.getTestsAbortedCount());
        awaitTeardown();
        System.exit(summary.getTotalFailureCount() == 0 && summary.getTestsSucceededCount() > 0 ? 0 : 1);
    }

    private static DiscoverySelector select(String test) {
        String name = GpuSuite.class.getPackageName() + "." + test;
        return test.contains("#") ? DiscoverySelectors.selectMethod(name) : DiscoverySelectors.selectClass(name);
    }

    /** A rank that closes long before its peers leaves its memory to a daemon thread, which is no leak. */
    static void awaitTeardown() {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().matches("muster-(cuda|nccl)-.*")) {
                Polling.atMost(Duration.ofSeconds(30), () -> !thread.isAlive());
            }
        }
    }
}

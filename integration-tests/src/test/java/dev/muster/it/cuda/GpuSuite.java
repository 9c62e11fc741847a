package dev.muster.it.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.cuda.internal.GpuPolling;
import dev.muster.cuda.internal.SharedGpu;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Runs tests that need a CUDA driver: on the stand-in during the build, and on a real one from the GPU bundle. Each
 * argument is a class of this package, or {@code Class#method}. Each test is named as it starts, so the output of
 * a run that is cut short ends with the test that it was in.
 */
final class GpuSuite {
    private GpuSuite() {}

    public static void main(String[] tests) {
        // Without a hold, every test would start the context and load the kernels anew.
        List<SharedGpu> held = listedGpus().stream().map(SharedGpu::retain).toList();
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(
                                        Stream.of(tests).map(GpuSuite::select).toList())
                                .build(),
                        listener,
                        new Progress());
        TestExecutionSummary summary = listener.getSummary();
        summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), 30);
        System.out.printf(
                "%d passed, %d failed, %d skipped%n",
                summary.getTestsSucceededCount(), summary.getTotalFailureCount(), summary.getTestsAbortedCount());
        awaitTeardown();
        held.forEach(SharedGpu::release);
        System.exit(summary.getTotalFailureCount() == 0 && summary.getTestsSucceededCount() > 0 ? 0 : 1);
    }

    /** Returns the ordinals in {@code MUSTER_CUDA_DEVICES}. */
    static List<Integer> listedGpus() {
        return Pattern.compile("\\d+")
                .matcher(System.getenv().getOrDefault("MUSTER_CUDA_DEVICES", ""))
                .results()
                .map(ordinal -> Integer.valueOf(ordinal.group()))
                .distinct()
                .toList();
    }

    private static final class Progress implements TestExecutionListener {
        @Override
        public void executionStarted(TestIdentifier test) {
            if (test.isTest()) {
                System.out.println("starting " + nameOf(test));
            }
        }

        @Override
        public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            if (result.getStatus() == TestExecutionResult.Status.FAILED) {
                String reason = result.getThrowable().map(Throwable::toString).orElse("");
                System.out.println("wrong: " + nameOf(test) + ": "
                        + reason.strip().lines().findFirst().orElse(""));
            }
        }

        private static String nameOf(TestIdentifier test) {
            return test.getSource().orElse(null) instanceof MethodSource method
                    ? method.getClassName().replaceFirst(".*\\.", "") + "#"
                            + test.getLegacyReportingName().replace("()", "")
                    : test.getDisplayName();
        }
    }

    private static DiscoverySelector select(String test) {
        String name = GpuSuite.class.getPackageName() + "." + test;
        return test.contains("#") ? DiscoverySelectors.selectMethod(name) : DiscoverySelectors.selectClass(name);
    }

    /** A rank that closes long before its peers leaves its memory to a daemon thread, which is no leak. */
    static void awaitTeardown() {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().matches("muster-(cuda|nccl)-.*")) {
                GpuPolling.atMost(Duration.ofSeconds(30), () -> !thread.isAlive());
            }
        }
    }
}

package dev.muster.context;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.provider.UnavailableException;
import dev.muster.scan.Direction;
import dev.muster.scan.StateShape.Form;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Runs the kernels in JVMs of their own, without the Vector API, and looks at all that they print. */
class GuestTest {
    private static final String CLASS_PATH = System.getProperty("java.class.path");
    private static final String WITHOUT_APARAPI = Stream.of(CLASS_PATH.split(File.pathSeparator))
            .filter(entry -> !entry.contains("aparapi"))
            .collect(joining(File.pathSeparator));

    @TempDir
    Path directory;

    @Test
    void javaNeedsNeitherAFlagNorAparapi() throws Exception {
        assertThat(run("java", WITHOUT_APARAPI, Map.of()))
                .matches("scalar: .*--add-modules jdk.incubator.vector\nlog level INFO\n");
    }

    @Test
    void askingForAparapiWithoutItNamesTheDependency() throws Exception {
        assertThat(run("triton", WITHOUT_APARAPI, Map.of())).contains("com.aparapi:aparapi:3.0.2");
    }

    @Test
    void aparapiLeavesTheLogAndDivisionByZeroAlone() throws Exception {
        String kernel =
                Boolean.getBoolean("muster.require.tools") ? "OpenCL on " : "(OpenCL on |Aparapi's thread pool)";

        assertThat(run("aparapi", CLASS_PATH, Map.of())).matches(kernel + ".*\nlog level INFO\n");
    }

    @Test
    @EnabledOnOs(value = OS.LINUX, disabledReason = "it hides OpenCL drivers from Linux's loader")
    void withoutADeviceAparapiUsesItsThreadPool() throws Exception {
        Path none = Files.createDirectory(directory.resolve("vendors"));

        assertThat(run("aparapi", CLASS_PATH, Map.of("OCL_ICD_VENDORS", none.toString())))
                .matches("Aparapi's thread pool.*\nlog level INFO\n");
    }

    /** The JVM ends by itself only if no thread that is not a daemon is left. */
    private String run(String backend, String classPath, Map<String, String> variables)
            throws IOException, InterruptedException {
        Path output = directory.resolve("output");
        ProcessBuilder builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        classPath,
                        Engine.class.getName(),
                        backend)
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        builder.environment().keySet().removeIf(name -> name.matches(".*JAVA.*_OPTIONS"));
        builder.environment().putAll(variables);
        Process process = builder.start();
        try {
            assertThat(process.waitFor(2, TimeUnit.MINUTES)).as("the JVM ended").isTrue();
            String printed = Files.readString(output, UTF_8);
            assertThat(process.exitValue()).as(printed).isZero();
            // Aparapi's native library says this of any platform newer than OpenCL 2.1.
            return printed.replaceAll("WARNING: Aparapi is running on an untested OpenCL platform version.*\n+", "");
        } finally {
            process.destroyForcibly();
        }
    }

    static final class Engine {
        private Engine() {}

        public static void main(String[] arguments) {
            try (Rank rank = Muster.join(ScanCases.options().build())) {
                ContextParallel cp = ContextParallel.builder(rank)
                        .settings(s -> s.scanBackend(arguments[0]))
                        .build();
                Sharding sharding = Sharding.contiguous(5, 1);
                ScanProblem problem = new ScanProblem(Form.MATRIX, 16, sharding, 0);
                cp.scan(sharding, Direction.FORWARD, problem.recurrence(true, true));
                problem.check(Direction.FORWARD, cp);
                assertThatExceptionOfType(ArithmeticException.class)
                        .isThrownBy(() -> System.out.println(1 / cp.rank()));
                System.out.println(cp.scanKernel().orElseThrow());
                System.out.println(
                        "log level " + Logger.getLogger("").getHandlers()[0].getLevel());
            } catch (UnavailableException e) {
                System.out.println(e.getMessage());
            }
        }
    }
}

package dev.muster.cli.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.cli.internal.Outcome;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Real launchers and signals. Every process of a job holds the launcher's standard output, so an {@link Outcome} is the
 * proof that all have ended; a survivor would sleep far beyond the timeout.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class RunCommandTest {
    /** Starts a child, an orphan, and a child in a session of its own; leaves a file; and says that it has. */
    private static final String FAMILY = """
            sleep 300 & (sleep 300 &); touch "$MUSTER_SHM_DIR/left$RANK"
            setsid sh -c 'echo ready; exec sleep 300' &
            """;

    private static final String PIPELINE = """
            stages:
              - {name: read, process: aux}
              - {name: write, process: aux}
              - {name: think, gpu: [2, 3], tp_size: 2, gpu_memory_fraction: 0.7}
            """;

    /** The JDK closes a process's streams when it ends, but {@code cat} goes on until their last writer has. */
    private record Launcher(Process process, Process cat) {
        Outcome outcome() throws Exception {
            return Outcome.of(process, cat.getInputStream());
        }

        void kill(String signal) throws Exception {
            assertThat(new ProcessBuilder("sh", "-c", "kill -s " + signal + " " + process.pid())
                            .start()
                            .waitFor())
                    .isZero();
        }
    }

    @TempDir
    Path directory;

    private Path memory;
    private final List<ProcessHandle> started = new ArrayList<>();

    @BeforeEach
    void makeMemory() throws IOException {
        memory = Files.createDirectory(directory.resolve("shared memory"));
    }

    @AfterEach
    void endSurvivors() {
        started.forEach(ProcessHandle::destroyForcibly);
    }

    @Test
    void ranksGetTheirVariablesAndRankZeroTheInput() throws Exception {
        Launcher launcher = shell("--ranks=3", """
                test -d "$MUSTER_RENDEZVOUS_DIR" && echo "$RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE [$(cat)]"
                """);
        try (OutputStream input = launcher.process().getOutputStream()) {
            input.write("typed".getBytes(UTF_8));
        }
        Outcome outcome = launcher.outcome();
        assertThat(outcome.out().lines()).containsExactlyInAnyOrder("0/3 0/3 [typed]", "1/3 1/3 []", "2/3 2/3 []");
        assertThat(outcome.err()).isEmpty();
        assertThat(outcome.status()).isZero();
        assertThat(memory).isEmptyDirectory();
    }

    @Test
    void theCommandsWordsAreItsOwn() throws Exception {
        Launcher launcher =
                start("--ranks", "1", "--", "printf", "[%s]", "--help", "a b", "", "--", "@pom.xml", "\"q\"");
        assertThat(launcher.outcome().out()).isEqualTo("[--help][a b][][--][@pom.xml][\"q\"]");
    }

    @Test
    void aPipelinesProcessesAreToldTheirParts() throws Exception {
        Path file = Files.writeString(directory.resolve("my pipeline.yaml"), PIPELINE);
        Outcome outcome = shell(file.toString(), """
                echo "$MUSTER_PROCESS $MUSTER_STAGES ${MUSTER_GPU_ID-none} ${MUSTER_MEMORY_FRACTION-none} ${MUSTER_TP_RANK-none}"
                """).outcome();
        assertThat(outcome.out().lines())
                .as(outcome.err())
                .containsExactlyInAnyOrder(
                        "aux read,write none none none", "think_tp0 think 2 0.7 0", "think_tp1 think 3 0.7 1");
    }

    @Test
    void aModelsRanksAreToldTheirNodesAndGpus() throws Exception {
        Path file = Files.writeString(
                directory.resolve("model.yaml"), "cluster: {world_size: 4, nnodes: 2, base_gpu_id: 4}");
        Outcome outcome = shell(file.toString(), "echo $RANK $GROUP_RANK $LOCAL_RANK $MUSTER_GPU_ID")
                .outcome();
        assertThat(outcome.out().lines()).containsExactlyInAnyOrder("0 0 0 4", "1 0 1 5", "2 1 0 4", "3 1 1 5");
        assertThat(outcome.err()).contains("the plan has 2 nodes, but all of its ranks start on this machine");
    }

    @Test
    void benchActsAsOneRankOfTheJob() throws Exception {
        List<String> words = new ArrayList<>(List.of("--ranks", "3", "--"));
        words.addAll(Outcome.commandLine("bench", "allgather", "-b", "12", "-e", "12", "-n", "1", "--jit-warmup=0"));
        Outcome outcome = start(words.toArray(String[]::new)).outcome();
        assertThat(outcome.out()).containsOnlyOnce("processes 3").containsOnlyOnce("0 OK");
        assertThat(outcome.status()).as(outcome.err()).isZero();
    }

    @ParameterizedTest
    @EnabledOnOs(OS.LINUX)
    @CsvSource({"exit 3, rank 0 exited with status 3", "kill -s KILL $$, rank 0 was ended by SIGKILL (status 137)"})
    void aFailureEndsTheOtherRanksAndTheFailedOnesChildren(String failure, String message) throws Exception {
        Launcher launcher = ready(
                "if [ $RANK = 0 ]; then sleep 300 & echo ready; read go; " + failure + "; fi\n" + FAMILY + "wait");
        launcher.process().getOutputStream().close();
        Outcome outcome = launcher.outcome();
        assertThat(outcome.err()).isEqualTo(message + "\n");
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(memory).isEmptyDirectory();
    }

    @ParameterizedTest
    @EnabledOnOs(OS.LINUX)
    @CsvSource({"INT, 130", "TERM, 143"})
    void aSignalEndsTheRanksGently(String signal, int status) throws Exception {
        assumeFalse(isIgnored(status - 128), "a shell makes its background jobs ignore SIGINT");
        Launcher launcher = ready("trap 'echo farewell; exit 1' TERM\n" + FAMILY + "wait");
        launcher.kill(signal);
        Outcome outcome = launcher.outcome();
        assertThat(outcome).isEqualTo(new Outcome(status, "farewell\nfarewell\n", ""));
        assertThat(memory).isEmptyDirectory();
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void killingTheLauncherEndsEvenRanksThatIgnoreSigterm() throws Exception {
        Launcher launcher = ready("trap '' TERM\n" + FAMILY + "wait");
        launcher.kill("KILL");
        assertThat(launcher.outcome().status()).isEqualTo(137);
        while (!jobs().isEmpty()) {
            Thread.sleep(10);
        }
    }

    @Test
    void theNextJobRemovesWhatAWhollyKilledOneLeftButSparesALivingOne() throws Exception {
        String script = "touch \"$MUSTER_SHM_DIR/left\"; echo ready; exec sleep 300";
        Launcher spared = ready(script);
        List<Path> living = jobs();
        Launcher killed = ready(script);
        List<ProcessHandle> children = killed.process().children().toList();
        killed.kill("STOP");
        children.forEach(ProcessHandle::destroyForcibly);
        killed.kill("KILL");
        killed.process().waitFor();
        assertThat(jobs()).hasSize(2);

        assertThat(shell("--ranks=1", "true").outcome().status()).isZero();
        assertThat(jobs()).isEqualTo(living);
        spared.kill("TERM");
        assertThat(spared.outcome().status()).isEqualTo(143);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void boundRanksShareNoCore() throws Exception {
        assumeTrue(
                Runtime.getRuntime().availableProcessors() > 2
                        || !Files.readString(Path.of("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list"))
                                .matches("(?s).*[-,].*"),
                "needs two cores");
        assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "needs two cores");
        Outcome outcome = start(
                        "--ranks=2",
                        "--bind",
                        "--",
                        "sh",
                        "-c",
                        "echo $RANK $(grep Cpus_allowed_list /proc/self/status)")
                .outcome();
        assertThat(outcome.out().lines().map(line -> line.split(" ", -1)[2]))
                .hasSize(2)
                .doesNotHaveDuplicates();
    }

    private Launcher shell(String ranks, String script) throws IOException {
        return start(ranks, "--", "sh", "-c", script);
    }

    /** Starts two ranks, and waits until both have said that they are ready. */
    private Launcher ready(String script) throws IOException {
        Launcher launcher = shell("--ranks=2", script);
        assertThat(launcher.cat().getInputStream().readNBytes(12))
                .asString(UTF_8)
                .isEqualTo("ready\nready\n");
        started.addAll(launcher.process().descendants().toList());
        return launcher;
    }

    private Launcher start(String... arguments) throws IOException {
        List<String> words = Outcome.commandLine("run");
        words.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(words);
        builder.environment().put("MUSTER_SHM_DIR", memory.toString());
        builder.environment().put("MUSTER_GPU_ID", "of an outer job");
        List<Process> pipeline = ProcessBuilder.startPipeline(List.of(builder, new ProcessBuilder("cat")));
        pipeline.forEach(process -> started.add(process.toHandle()));
        return new Launcher(pipeline.getFirst(), pipeline.getLast());
    }

    private static boolean isIgnored(int signal) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("SigIgn:"))
                .anyMatch(line ->
                        new BigInteger(line.substring("SigIgn:".length()).strip(), 16).testBit(signal - 1));
    }

    private List<Path> jobs() throws IOException {
        try (var jobs = Files.list(memory)) {
            return jobs.toList();
        }
    }
}

package dev.muster.it.net;

import static java.nio.file.attribute.PosixFilePermissions.fromString;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.cli.internal.Main;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** One program under each launcher but MPI's. */
@Tag("thorough")
class LauncherTest {
    private static final String[] REPORTS = {"rank 0 of 2 has 3 from cpu", "rank 1 of 2 has 3 from cpu"};

    @Test
    void plainVariables() throws Exception {
        PlainJob job = new PlainJob(2);
        try (Program second = new Program(Program.java(SumProgram.class, "END"), job.variables(1));
                Program first = new Program(Program.java(SumProgram.class, "END"), job.variables(0))) {
            assertThat(first.succeeded()).containsExactly(REPORTS[0]);
            assertThat(second.succeeded()).containsExactly(REPORTS[1]);
        }
    }

    @Test
    void theVariablesOfSrun() throws Exception {
        String port = "" + Loopback.freePort();
        List<String> seen = PlainJob.await(IntStream.range(0, 4)
                .mapToObj(task -> Map.of(
                        "SLURM_PROCID",
                        "" + task,
                        "SLURM_LOCALID",
                        "" + task % 2,
                        "SLURM_STEP_NUM_TASKS",
                        "4",
                        "SLURM_NTASKS",
                        "16",
                        "MASTER_ADDR",
                        Loopback.HOST,
                        "MASTER_PORT",
                        port))
                .map(variables -> Loopback.inBackground(() -> {
                    try (Rank rank = Muster.join(
                            JoinOptions.builder().environment(variables).build())) {
                        Loopback.assertWorks(rank.world());
                        return rank + " on GPU " + rank.gpuId();
                    }
                }))
                .toList());
        assertThat(seen)
                .containsExactly(
                        "rank 0 of 4 on GPU 0", "rank 1 of 4 on GPU 1", "rank 2 of 4 on GPU 0", "rank 3 of 4 on GPU 1");
    }

    @Test
    void whatIsGivenOutrightBeatsTheLauncher(@TempDir Path directory) throws Exception {
        PlainJob outer = new PlainJob(8).with("MASTER_PORT", "never read");
        PlainJob.await(IntStream.range(0, 2)
                .mapToObj(number -> Loopback.inBackground(() -> {
                    try (Rank rank = Muster.join(outer.options(5)
                            .worldRank(number, 2)
                            .rendezvous(directory)
                            .build())) {
                        return assertThat(rank.world().members()).containsExactly(0, 1);
                    }
                }))
                .toList());
    }

    @Test
    void torchrunWhoseStoreKeepsItsKeysThroughARestart() throws Exception {
        try (Program job = PyTorch.torchrun(
                PyTorch.fixedAddress() + " --nproc-per-node=2 --max-restarts=1 --no-python",
                Program.java(SumProgram.class, "CRASH_ONCE"))) {
            assertThat(job.succeeded()).contains("crashing").containsOnlyOnce(REPORTS);
        }
    }

    @Test
    void torchrunThatChoosesItsOwnPort() throws Exception {
        try (Program job = PyTorch.torchrun(
                "--rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1 --nproc-per-node=2 --no-python",
                Program.java(SumProgram.class, "END"))) {
            assertThat(job.succeeded()).containsOnlyOnce(REPORTS);
        }
    }

    /** It is started as one rank of another job, whose variables must not reach through. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void musterRunOpensNoTcpSocketAndKeepsItsFilesPrivate(@TempDir Path root) throws Exception {
        Files.setPosixFilePermissions(root, fromString("rwxrwxrwx"));
        List<String> command = new ArrayList<>(List.of("sh", "-c", "umask 0; exec \"$@\"", "sh"));
        command.addAll(Program.java(Main.class, "run", "--ranks", "2", "--"));
        command.addAll(Program.java(SumProgram.class, "WAIT"));
        try (Program job = new Program(
                command, new PlainJob(8).with("MUSTER_SHM_DIR", root).variables(5))) {
            job.await(" has 3");
            List<ProcessHandle> processes = Stream.concat(Stream.of(job.process.toHandle()), job.process.descendants())
                    .toList();
            assertThat(processes).hasSizeGreaterThanOrEqualTo(3).noneMatch(LauncherTest::hasTcpSocket);
            try (ServerSocket _ = Loopback.listen()) {
                assertThat(ProcessHandle.current()).matches(LauncherTest::hasTcpSocket);
            }
            try (Stream<Path> made = Files.list(root)) {
                assertThat(made).singleElement().satisfies(directory -> {
                    assertThat(Files.getPosixFilePermissions(directory)).isEqualTo(fromString("rwx------"));
                    assertThat(directory.resolve("rendezvous")).isNotEmptyDirectory();
                    assertThat(directory.resolve("memory")).isNotEmptyDirectory();
                });
            }
            job.tell("");
            assertThat(job.succeeded()).containsExactlyInAnyOrder(REPORTS);
        }
    }

    private static boolean hasTcpSocket(ProcessHandle process) {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + process.pid() + "/fd"))) {
            Set<String> sockets = new HashSet<>();
            for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
                if (Files.exists(table)) {
                    Files.readAllLines(table)
                            .forEach(row -> sockets.add("socket:[" + row.strip().split(" +", -1)[9] + "]"));
                }
            }
            return descriptors.map(LauncherTest::target).anyMatch(sockets::contains);
        } catch (NoSuchFileException _) {
            return false;
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static String target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException _) {
            return "closed meanwhile";
        }
    }
}

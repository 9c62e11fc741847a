package dev.muster.it.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.it.hosts.CutOffRank.Report;
import dev.muster.it.mpi.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One program, which names no backend, on two hosts with two ranks each. */
@Tag("thorough")
class TwoHostsTest {
    private static final String DEPLOYMENT = """
            cluster: {world_size: 4, nnodes: 2, nprocs_per_node: 2}
            parallelism:
              attention: {tp: 2, dp: 2}
              dense: {tp: 4}
              moe: {tp: 2, ep: 2}
            """;

    @TempDir
    Path directory;

    @ParameterizedTest
    @EnumSource
    void theRehearsalPassesWithCpuInsideEachHost(HostLauncher start) throws IOException, InterruptedException {
        Path deployment = Files.writeString(directory.resolve("deployment.yaml"), DEPLOYMENT);
        try (TestHosts hosts = new TestHosts(directory)) {
            List<Job> jobs = start.on(hosts, Job.muster("rehearse", deployment, "--json"));
            JsonNode verdict = new ObjectMapper().readTree(jobs.getFirst().result());
            for (Job job : jobs) {
                assertThat(job.status()).as("the exit status of %s", job).isZero();
            }
            assertThat(verdict.get("ok").asBoolean()).isTrue();
            Map<String, String> backends = new TreeMap<>();
            verdict.get("groups").forEachEntry((name, group) -> {
                if (group.get("size").asInt() > 1 && group.get("calls").asLong() > 0) {
                    backends.put(name, group.get("backend").asText());
                }
            });
            assertThat(backends)
                    .containsAllEntriesOf(Map.of(
                            "attention.tp", "cpu",
                            "moe.tp", "cpu",
                            "attention.dp", start.backend,
                            "dense.tp", start.backend,
                            "moe.ep", start.backend));
        }
    }

    @ParameterizedTest
    @EnumSource
    void cuttingTheLinkFailsEveryRankAtItsDeadline(HostLauncher start) throws IOException, InterruptedException {
        try (TestHosts hosts = new TestHosts(directory)) {
            List<Job> jobs = start.on(hosts, Job.java(CutOffRank.class.getName(), directory));
            awaitAll(jobs, rank -> CutOffRank.running(directory, rank));
            hosts.cutOff(TestHosts.NAMES.getLast());
            awaitAll(jobs, rank -> CutOffRank.report(directory, rank));
            for (int rank = 0; rank < HostLauncher.RANKS; rank++) {
                Report report = Report.read(CutOffRank.report(directory, rank));
                assertThat(report.host()).isEqualTo(TestHosts.NAMES.get(rank / 2));
                assertThat(report.inside()).isEqualTo("cpu");
                assertThat(report.across()).isEqualTo(start.backend);
                assertThat(report.reason()).isIn("TIMEOUT", "PEER_DIED");
                assertThat(report.waitedMillis())
                        .as("the failing call of rank %d, with time to notice on a busy machine", rank)
                        .isLessThan(CutOffRank.DEADLINE.plusSeconds(3).toMillis());
            }
            // MPI_Finalize would wait for the other host for ever. The TCP store waits for its own, patient timeout.
            if (start != HostLauncher.VARIABLES) {
                hosts.awaitEndOfJvms(jobs);
            }
        }
    }

    private static void awaitAll(List<Job> jobs, IntFunction<Path> fileOfRank) throws InterruptedException {
        for (int rank = 0; rank < HostLauncher.RANKS; rank++) {
            Path file = fileOfRank.apply(rank);
            jobs.get(rank % jobs.size()).await(() -> Files.exists(file));
        }
    }
}

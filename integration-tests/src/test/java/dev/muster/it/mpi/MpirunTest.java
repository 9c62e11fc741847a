package dev.muster.it.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Programs that start, meet and end under each real launcher. */
@ParameterizedClass
@EnumSource
@Tag("thorough")
class MpirunTest {
    /** What MPICH now and then prints when an engine finalises it, as the manual says. */
    private static final String BUSY_MUTEX =
            "Error in system call pthread_mutex_destroy: Device or resource busy\\s+\\S+mutex\\.c:\\d+\\s*";

    private final Mpirun mpirun;

    @TempDir
    Path directory;

    MpirunTest(Mpirun mpirun) {
        this.mpirun = mpirun;
    }

    @Test
    void ranksJoinAgainAndEndCleanly() throws IOException, InterruptedException {
        finishes(Scenario.ORDINARY);
    }

    @ParameterizedTest
    @EnumSource(names = {"ENGINE_OWNS_MPI", "ENGINE_FORBIDS_THREADS", "LATE_PROCESS", "MEETING_ELSEWHERE"})
    void finishes(Scenario scenario) throws IOException, InterruptedException {
        try (Job job = start(scenario, Map.of())) {
            assertThat(job.result().lines()).hasSize(Scenario.PROCESSES).containsOnly(Scenario.FINISHED);
            boolean mayComplain = mpirun == Mpirun.MPICH && scenario == Scenario.ENGINE_OWNS_MPI;
            assertThat(mayComplain ? job.errors().replaceAll(BUSY_MUTEX, "") : job.errors())
                    .isEmpty();
        }
    }

    @Test
    void aProcessThatHangsDoesNotKeepTheJobAlive() throws IOException, InterruptedException {
        try (Job job = start(Scenario.HANGING_PROCESS, Map.of("MUSTER_MPI_EXIT_SECONDS", "1"))) {
            var _ = job.status();
            assertThat(job.errors()).contains("not all processes of the MPI job ended", "MUSTER_MPI_EXIT_SECONDS");
        }
    }

    @Test
    void theRehearsalActsAsOneRankOfTheJob() throws IOException, InterruptedException {
        Path deployment = Files.writeString(
                directory.resolve("deployment.yaml"), "{cluster: {world_size: 2}, parallelism: {attention: {tp: 2}}}");
        try (Job job = new Job(directory, Map.of(), mpirun.local(2), Job.muster("rehearse", deployment, "--json"))) {
            JsonNode verdict = new ObjectMapper().readTree(job.result());
            assertThat(verdict.get("ok").asBoolean()).isTrue();
            assertThat(verdict.get("world_size").asInt()).isEqualTo(2);
            assertThat(verdict.get("backend").asText()).isEqualTo("cpu");
        }
    }

    @Test
    void theDoctorNamesTheLibraryAndMovesDataThroughIt() throws IOException, InterruptedException {
        try (Job job = new Job(directory, Map.of(), mpirun.local(2), Job.muster("doctor"))) {
            assertThat(job.result()).containsPattern("mpi .*: usable\n.*/libmpi.*\n.*gave the right data");
        }
    }

    private Job start(Scenario scenario, Map<String, String> variables) throws IOException {
        List<String> program = Job.java(Scenario.class.getName(), scenario);
        return new Job(directory, variables, mpirun.local(Scenario.PROCESSES), program);
    }
}

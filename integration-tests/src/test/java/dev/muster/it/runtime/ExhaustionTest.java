package dev.muster.it.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two processes that run out of heap, descriptors or mappings, or end without closing. The deadline is an hour. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ExhaustionTest {
    private final List<Process> ranks = new ArrayList<>();

    @TempDir
    Path rendezvous;

    @TempDir
    Path memory;

    private void start(String... heaps) throws IOException {
        for (String heap : heaps) {
            List<String> command = new ArrayList<>(List.of("sh", "-c", "ulimit -n 256 && exec \"$@\"", "sh"));
            command.addAll(Jobs.PLAIN_JVM);
            command.addAll(List.of("-Xmx" + heap, StrainedRank.class.getName()));
            ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
            builder.environment()
                    .putAll(Map.of(
                            "RANK",
                            String.valueOf(ranks.size()),
                            "WORLD_SIZE",
                            String.valueOf(heaps.length),
                            "MUSTER_TIMEOUT",
                            String.valueOf(Jobs.AN_HOUR),
                            "MUSTER_RENDEZVOUS_DIR",
                            rendezvous.toString(),
                            "MUSTER_SHM_DIR",
                            memory.toString(),
                            // Its private ranks have directories and descriptors too, which the tests would count.
                            "MUSTER_WARMUP",
                            "0"));
            ranks.add(builder.start());
        }
        expectAll("joined");
    }

    @AfterEach
    void killAll() {
        ranks.forEach(rank -> rank.destroyForcibly().onExit().join());
    }

    private void tell(int rank, String command) throws IOException {
        ranks.get(rank).outputWriter().append(command).append('\n').flush();
    }

    private String answer(int rank) throws IOException {
        return ranks.get(rank).inputReader().readLine();
    }

    private String ask(int rank, String command) throws IOException {
        tell(rank, command);
        return answer(rank);
    }

    private void askBoth(String command, String expected) throws IOException {
        tell(0, command);
        tell(1, command);
        expectAll(expected);
    }

    private void expectAll(String expected) throws IOException {
        for (int rank = 0; rank < ranks.size(); rank++) {
            assertThat(answer(rank)).isEqualTo(expected);
        }
    }

    @Test
    void aReceiverWithTooLittleHeapForAMessageFailsTheGroup() throws IOException {
        start("256m", "32m");
        tell(0, "message");

        assertThat(ask(1, "message")).contains("OutOfMemoryError");
        assertThat(answer(0)).startsWith("BACKEND [1]").contains("OutOfMemoryError");
        assertThat(ask(1, "check")).startsWith("BACKEND [1]");
    }

    @Test
    void soDoesOneThatHasNoHeapLeftToSayWhy() throws IOException {
        start("256m", "32m");
        askBoth("small message", "done");
        tell(0, "message");

        assertThat(ask(1, "message with a full heap")).contains("OutOfMemoryError");
        assertThat(answer(0)).startsWith("BACKEND [1]");
        assertThat(ask(1, "check")).startsWith("BACKEND [1]");
    }

    @Test
    void withoutAFreeDescriptorADeathIsNamedAndAnAllocationGivesTheSystemsReason() throws IOException {
        start("64m", "64m");
        askBoth("lend", "sum 3");
        askBoth("fail a group", "done");
        assertThat(ask(0, "use up descriptors")).isEqualTo("done");

        assertThat(ask(0, "allocate")).contains("Too many open files").doesNotContain("enlarge");
        ranks.get(1).destroyForcibly();
        assertThat(ask(0, "lend")).startsWith("PEER_DIED [1]");
    }

    @Test
    @Tag("thorough")
    @EnabledOnOs(OS.LINUX)
    @Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void allocatingStopsShortOfTheSystemsMappingsAndCallsGoOn() throws IOException {
        long limit = Long.parseLong(
                Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).getFirst());
        Assumptions.assumeTrue(limit < 100_000, "vm.max_map_count is too large to reach in a test");
        start("256m", "64m");

        String refusal = ask(0, "allocate until refused");

        assertThat(refusal).contains("vm.max_map_count allows " + limit);
        assertThat(Long.parseLong(refusal.substring(0, refusal.indexOf(' ')))).isGreaterThan(limit - 3000);
        askBoth("lend", "sum 3");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void ranksThatEndWithoutClosingLeaveNothingAndTheirShutdownHooksCanStillCall(boolean bySignal) throws IOException {
        start("64m", "64m");
        askBoth("lend at exit", "done");

        for (int rank = 0; rank < ranks.size(); rank++) {
            if (bySignal) {
                ranks.get(rank).toHandle().destroy();
            } else {
                tell(rank, "exit");
            }
        }

        expectAll("sum 3, sum 3");
        ranks.forEach(rank -> rank.onExit().join());
        assertThat(memory).isEmptyDirectory();
    }

    @Test
    void aSurvivorRemovesTheFilesOfAPeerThatItSeesDie() throws IOException {
        start("64m", "64m");
        ranks.get(1).destroyForcibly();

        assertThat(ask(0, "lend")).startsWith("PEER_DIED [1]");
        assertThat(memory.toFile().list())
                .singleElement()
                .asString()
                .contains("." + ranks.getFirst().pid() + ".");
    }

    @ParameterizedTest
    @ValueSource(strings = {"close", "exit"})
    void oneThatNeverNoticedRemovesThemWhenItEnds(String ending) throws IOException {
        start("64m", "64m");
        ranks.get(1).destroyForcibly().onExit().join();

        ask(0, ending);

        if (ending.equals("exit")) {
            ranks.getFirst().onExit().join();
        }
        assertThat(memory).isEmptyDirectory();
    }
}

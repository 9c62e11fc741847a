package dev.muster.it.runtime;

import static dev.muster.it.runtime.Jobs.AN_HOUR;
import static dev.muster.it.runtime.Jobs.expect;
import static dev.muster.it.runtime.Jobs.tellAndExpect;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Real processes and real signals. Where the deadline is an hour, a test that ends has not waited for it. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@Tag("thorough")
class ProcessFaultTest {
    @RegisterExtension
    final Jobs jobs = new Jobs();

    @TempDir
    Path rendezvous;

    @TempDir
    Path memory;

    private RankProcess start(int rank, int size, int timeoutSeconds) throws IOException {
        Map<String, String> variables =
                Map.of("MUSTER_TIMEOUT", String.valueOf(timeoutSeconds), "MUSTER_SHM_DIR", memory.toString());
        return jobs.start(Jobs.PLAIN_JVM, rank, size, rendezvous, variables);
    }

    private List<RankProcess> job(int size, int timeoutSeconds) throws IOException {
        List<RankProcess> ranks = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            ranks.add(start(rank, size, timeoutSeconds));
        }
        return Jobs.joined(ranks);
    }

    @Test
    void aDeathWhileAGroupFormsIsSeenThoughAnotherMemberIsOnlySlow() throws Exception {
        List<RankProcess> ranks = List.of(start(0, 3, AN_HOUR), start(1, 3, AN_HOUR), start(2, 3, AN_HOUR));
        expect(ranks, "started");
        tellAndExpect(ranks, "join without a group", "alone");
        ranks.get(1).signal("STOP");
        ranks.get(0).tell("form");
        ranks.get(2).close();
        expect(ranks.subList(0, 1), "PEER_DIED [2]");

        ranks.get(1).signal("CONT");
        tellAndExpect(ranks.subList(1, 2), "form", "PEER_DIED [2]");
    }

    @Test
    void aJobIsNotDisturbedByOthersThatStartAndDieBesideIt(@TempDir Path elsewhere) throws IOException {
        List<RankProcess> lasting = job(2, AN_HOUR);
        rendezvous = elsewhere;
        List<RankProcess> passing = job(2, AN_HOUR);
        lasting.getFirst().tell("sum");
        tellAndExpect(passing, "sum", "sum 3");
        passing.getFirst().close();
        tellAndExpect(passing.subList(1, 2), "sum", "PEER_DIED [0]");
        lasting.getLast().tell("sum");
        expect(lasting, "sum 3");
    }

    @Test
    void survivorsNameAKilledRankAndCarryOnWithAReplacement() throws IOException {
        List<RankProcess> ranks = job(3, AN_HOUR);
        tellAndExpect(ranks, "loop", "looping");
        ranks.remove(1).close();
        expect(ranks, "PEER_DIED [1]");
        ranks.getFirst().tell("why");
        assertThat(ranks.getFirst().answer())
                .containsPattern("last calls of rank 1, oldest first: #\\d+ all-reduce\\(262144 int32, sum\\)");
        tellAndExpect(ranks, "close", "closed");

        ranks.add(start(1, 3, AN_HOUR));
        expect(List.of(ranks.getLast()), "started");
        tellAndExpect(ranks, "join", "joined");
        tellAndExpect(ranks, "sum", "sum 6");
        tellAndExpect(ranks, "close", "closed");
        assertThat(memory).isEmptyDirectory();
    }

    @Test
    void aPauseIsNoDeathAndARankThatWakesTooLateNeverReturnsWhatItRead() throws Exception {
        List<RankProcess> ranks = job(2, 5);
        RankProcess paused = ranks.getLast();
        paused.signal("STOP");
        ranks.getFirst().tell("sum");
        paused.tell("sum");
        Thread.sleep(700);
        paused.signal("CONT");
        expect(ranks, "sum 3");

        tellAndExpect(ranks, "loop", "looping");
        paused.signal("STOP");
        expect(ranks.subList(0, 1), "TIMEOUT [1]");
        tellAndExpect(ranks.subList(0, 1), "scribble", "scribbled 1048576");
        paused.signal("CONT");
        expect(List.of(paused), "TIMEOUT [1]");
    }

    @Test
    void aWorkerAsleepOnAMessageTellsTheRootsDeathFromItsClose() throws IOException {
        List<RankProcess> ranks = job(2, AN_HOUR);
        RankProcess worker = ranks.getLast();
        worker.tell("sleep");
        tellAndExpect(ranks.subList(0, 1), "close", "closed");
        expect(List.of(worker), "root closed");
        tellAndExpect(List.of(worker), "close", "closed");

        tellAndExpect(ranks, "join", "joined");
        worker.tell("sleep");
        ranks.getFirst().close();
        expect(List.of(worker), "PEER_DIED [0]");
    }

    @Test
    void theMemoryOfKilledJobsDoesNotPileUp() throws IOException {
        for (int round = 0; round < 2; round++) {
            List<RankProcess> ranks = job(2, AN_HOUR);
            tellAndExpect(ranks, "sum", "sum 3");
            ranks.forEach(RankProcess::close);
            assertThat(memory.toFile().list()).hasSize(2);
        }
    }
}

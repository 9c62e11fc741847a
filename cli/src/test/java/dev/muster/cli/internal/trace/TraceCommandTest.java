package dev.muster.cli.internal.trace;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.Communicator;
import dev.muster.Simulation;
import dev.muster.cli.internal.Outcome;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceCommandTest {
    @TempDir
    Path directory;

    /** Records ranks of which the last one comes to an all-reduce, and to a send, only when the others wait in theirs. */
    private Path record(String name) throws IOException {
        try (Recording recording = new Recording()) {
            recording.enable("dev.muster.Call");
            recording.start();
            List<Thread> early = new CopyOnWriteArrayList<>();
            Simulation.of(3).run(rank -> {
                Communicator world = rank.world();
                world.label("layer \"<7>\"", 7);
                if (rank.worldRank() < 2) {
                    early.add(Thread.currentThread());
                }
                while (rank.worldRank() == 2
                        && (early.size() < 2
                                || early.stream().anyMatch(thread -> thread.getState() == Thread.State.RUNNABLE))) {
                    Thread.sleep(20);
                }
                world.allReduce(Buffer.wrap(new float[4]), ReduceOp.SUM);
            });
            recording.dump(directory.resolve(name));
        }
        return directory.resolve(name);
    }

    private Outcome trace(Path... recordings) {
        return Outcome.of(
                Map.of(),
                "trace -o " + directory.resolve("trace.json")
                        + Stream.of(recordings).map(file -> " " + file).collect(Collectors.joining()));
    }

    @Test
    void eachRankHasARowAndTheLateOneIsNamed() throws IOException {
        record("ranks.jfr");

        Outcome outcome = trace(directory);

        assertThat(outcome.out())
                .contains("3 calls of 3 ranks")
                .containsPattern(" 0 +2 +1 .* world #0 all-reduce \\(layer \"<7>\" 7\\)");
        JsonNode events = new ObjectMapper()
                .readTree(directory.resolve("trace.json").toFile())
                .get("traceEvents");
        assertThat(events)
                .filteredOn(event -> event.get("ph").asText().equals("M"))
                .map(event -> event.at("/args/name").asText())
                .containsExactly("rank 0", "rank 1", "rank 2");
        assertThat(events)
                .filteredOn(event -> event.at("/args/waited_for_rank").asInt() == 2)
                .map(event -> event.get("name").asText())
                .containsExactly("layer \"<7>\" 7: all-reduce", "layer \"<7>\" 7: all-reduce");
    }

    @Test
    void whatIsNoRecordingOfOneRunIsRefused() throws IOException {
        assertThat(trace(directory).err()).contains("no calls of Muster's");
        assertThat(trace(Files.writeString(directory.resolve("text"), "not a recording"))
                        .err())
                .contains("cannot read", "as a flight recording");
        assertThat(trace(record("first.jfr"), record("second.jfr")).err()).contains("several runs");
        assertThat(directory.resolve("trace.json")).doesNotExist();
    }

    private static RecordedCall call(int rank, String operation, int peer, long start, long end) {
        return new RecordedCall(rank, "world", "0", 0, operation, "", "", "", 4, peer, start, end, "");
    }

    @Test
    void aClockIsMovedJustEnoughForAnAllReduceToOverlap() {
        Timeline timeline = Timeline.of(List.of(
                call(0, "all-reduce", -1, 100, 200),
                call(1, "all-reduce", -1, 5000, 5010),
                call(2, "all-reduce", -1, 150, 210)));

        assertThat(timeline.shifts()).isEqualTo(Map.of(0, 0L, 1, -4800L, 2, 0L));
    }

    @Test
    void aReceiveWaitsForItsSend() {
        RecordedCall receive = call(1, "exchange", 0, 100, 400);

        assertThat(Wait.in(Timeline.of(List.of(receive, call(0, "exchange", 1, 350, 410)))))
                .containsExactly(new Wait(receive, 0, 250));
    }
}

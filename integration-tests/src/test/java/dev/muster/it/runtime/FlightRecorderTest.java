package dev.muster.it.runtime;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.it.runtime.Jobs.tellAndExpect;
import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.fixtures.StandInBackend;
import dev.muster.fixtures.StandInDevice;
import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FlightRecorderTest {
    private static final String EVENT = "dev.muster.Call";

    @RegisterExtension
    final Jobs jobs = new Jobs();

    @TempDir
    Path directory;

    /** Returns the events of world rank 1 in the order in which their calls began. */
    private List<RecordedEvent> record(Runnable world) throws IOException {
        Path file = directory.resolve("calls.jfr");
        try (Recording recording = new Recording()) {
            recording.start();
            world.run();
            recording.dump(file);
        }
        return RecordingFile.readAllEvents(file).stream()
                .filter(event -> event.getEventType().getName().equals(EVENT) && event.getInt("rank") == 1)
                .sorted((a, b) -> a.getStartTime().compareTo(b.getStartTime()))
                .toList();
    }

    @ParameterizedTest
    @EnumSource
    void everyCallIsOneEventWhetherPlainOrEnqueued(MemoryKind kind) throws IOException {
        List<RecordedEvent> events = record(() -> Simulation.of(2)
                .with(JoinOptions.builder()
                        .provider(new StandInDevice.Provider())
                        .backend(new StandInBackend())
                        .build())
                .run(rank -> {
                    Communicator world = rank.world(kind);
                    Buffer data = rank.allocate(kind, FP32, 10);
                    world.allReduce(data, data, SUM);
                    world.on(rank.device(kind).newStream()).broadcast(data, 1);
                    if (rank.worldRank() == 0) {
                        world.receive(data, 1);
                    } else {
                        world.send(data, 0);
                    }
                    world.barrier();
                }));

        assertThat(events)
                .map(event -> event.getLong("sequence") + " " + event.getString("call") + " " + event.getLong("bytes"))
                .containsExactly(
                        "0 all-reduce(10 fp32, sum) 40",
                        "1 broadcast(10 fp32, root 1) 40",
                        "2 send(10 fp32 to 0) 40",
                        "2 barrier 0");
        assertThat(events).allSatisfy(event -> {
            assertThat(event.getString("group")).isEqualTo("world");
            assertThat(event.getString("backend")).isEqualTo(kind == MemoryKind.HOST ? "cpu" : "stand-in");
            assertThat(event.getString("failure")).isNull();
        });
    }

    @Test
    void aCallThatFailsSaysWhy() throws IOException {
        List<RecordedEvent> events = record(() -> Simulation.of(2).run(rank -> {
            Buffer data = Buffer.wrap(new int[1 + rank.worldRank()]);
            assertFails(() -> rank.world().broadcast(data, 0), Reason.MISMATCH, 1);
        }));

        assertThat(events)
                .singleElement()
                .satisfies(event -> assertThat(event.getString("failure")).startsWith("MISMATCH: "));
    }

    @Test
    void aRecordingThatLeavesCallsOutMakesThemAllocateNothing() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (Recording recording = new Recording()) {
            recording.disable(EVENT);
            recording.start();
            Simulation.of(1).run(rank -> {
                Communicator world = rank.world();
                long least = Long.MAX_VALUE;
                for (int call = 0; call < 20; call++) {
                    long before = threads.getCurrentThreadAllocatedBytes();
                    world.barrier();
                    least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
                }
                assertThat(least).isZero();
            });
        }
    }

    @Test
    void oneRankLoadsNoEventAndTheOtherHasNoRecorderAtAll() throws IOException {
        Path loaded = directory.resolve("classes.log");
        List<RankProcess> ranks = new ArrayList<>();
        for (String option : List.of("-Xlog:class+load:file=" + loaded, "--limit-modules=java.base,jdk.net")) {
            List<String> java = new ArrayList<>(Jobs.PLAIN_JVM);
            java.add(option);
            ranks.add(jobs.start(java, ranks.size(), 2, directory.resolve("rendezvous"), Map.of()));
        }
        tellAndExpect(Jobs.joined(ranks), "sum", "sum 3");
        tellAndExpect(ranks, "close", "closed");

        assertThat(loaded).content().contains("call.CallRecorder ").doesNotContain("CallEvent", "jdk.jfr.Event ");
    }
}

package dev.muster.it.ordering;

import static dev.muster.memory.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Setting;
import dev.muster.testkit.internal.GroupScenarios;
import dev.muster.testkit.internal.TestSequence;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real {@code cpu} backend on a {@link WeakMemory}: right as it is, and wrong without any one of its orderings. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OrderingTest {
    private static final String NOTHING = "";
    private static final int EXPOSED_ELEMENTS = 1024;

    private final HookedBackend backend = new HookedBackend();

    /** The ways in which rank 0 exposes a buffer to rank 1. */
    enum Exposure {
        BROADCAST(2),
        SEND(1);

        /** The flags after which the owner has nothing left to do but wait. */
        private final int flags;

        Exposure(int flags) {
            this.flags = flags;
        }

        void make(Communicator group, Buffer buffer) {
            if (this == BROADCAST) {
                group.broadcast(buffer, 0);
            } else if (group.rank() == 0) {
                group.send(buffer, 1);
            } else {
                group.receive(buffer, 0);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void randomCallsHaveNoRace(int ranks) throws Exception {
        assertThat(racesOfRandomCalls(new WeakMemory(ranks, NOTHING), 250)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "StepBarrier.post release",
                "StepBarrier.readFlag acquire",
                "PointToPoint.post release",
                "PointToPoint.receive acquire",
                "PointToPoint.receive release",
                "PointToPoint.send acquire"
            })
    void callsRaceWithout(String ordering) throws Exception {
        assertThat(racesOfRandomCalls(new WeakMemory(2, ordering), 40)).isNotEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aReaderOfMemoryThatWasTakenBackThrows(Exposure exposure) throws Exception {
        assertThat(readsOverwrittenMemory(new WeakMemory(2, NOTHING), exposure)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "BROADCAST, Membership.confirm fence",
        "BROADCAST, Membership.announceFailure fence",
        "SEND, Membership.checkStillExposed fence",
        "SEND, Membership.announceFailure fence"
    })
    void aReaderReturnsOverwrittenMemoryWithout(Exposure exposure, String ordering) throws Exception {
        assertThat(readsOverwrittenMemory(new WeakMemory(2, ordering), exposure))
                .isTrue();
    }

    @Test
    void aFailureIsDescribedBeforeItIsSeen() throws Exception {
        assertThat(racesOfAnAbort(new WeakMemory(2, NOTHING))).isEmpty();
        assertThat(racesOfAnAbort(new WeakMemory(2, "Membership.announceFailure release")))
                .contains("Membership.announceFailure races with Membership.failureOf");
    }

    /** Small stages make for many rounds and pieces. */
    private Simulation simulation(WeakMemory memory) throws ReflectiveOperationException {
        return Simulation.of(memory.ranks())
                .with(backend.options()
                        .set(Setting.STAGING_BYTES, 4096)
                        .timeout(Duration.ofMinutes(1))
                        .build());
    }

    /** Trials reach their buffers through the device, so the program's own reads and writes are seen too. */
    private Set<String> racesOfRandomCalls(WeakMemory memory, int calls) throws ReflectiveOperationException {
        simulation(memory).run(rank -> {
            Communicator world = new Processor(memory, rank.worldRank()).formWorld(rank);
            GroupScenarios.run(rank, world, TestSequence.random(calls, 64 << 10), 1);
        });
        return memory.races();
    }

    private Set<String> racesOfAnAbort(WeakMemory memory) throws ReflectiveOperationException {
        simulation(memory).run(rank -> {
            Communicator world = new Processor(memory, rank.worldRank()).formWorld(rank);
            if (rank.worldRank() == 0) {
                world.abort();
            }
            assertThatExceptionOfType(CommunicationException.class).isThrownBy(world::barrier);
        });
        return memory.races();
    }

    /** Holds the reader just before its read, until the owner has given up and overwritten what it exposed. */
    private boolean readsOverwrittenMemory(WeakMemory memory, Exposure exposure) throws ReflectiveOperationException {
        Processor owner = new Processor(memory, 0);
        Processor reader = new Processor(memory, 1);
        CompletableFuture<Thread> ownerThread = new CompletableFuture<>();
        CompletableFuture<Boolean> overwritten = new CompletableFuture<>();
        reader.beforeReadingAPeer(() -> {
            while (owner.flagsStored() < exposure.flags) {
                LockSupport.parkNanos(100_000);
            }
            ownerThread.join().interrupt();
            overwritten.join();
        });
        return simulation(memory)
                .call(rank -> {
                    if (rank.worldRank() == 1) {
                        return read(reader.formWorld(rank), exposure);
                    }
                    ownerThread.complete(Thread.currentThread());
                    try {
                        exposeAndOverwrite(rank, owner.formWorld(rank), exposure);
                    } finally {
                        overwritten.complete(true);
                    }
                    return false;
                })
                .get(1);
    }

    private static void exposeAndOverwrite(Rank rank, Communicator group, Exposure exposure) {
        Buffer exposed = rank.allocate(INT64, EXPOSED_ELEMENTS);
        assertThatExceptionOfType(CommunicationException.class).isThrownBy(() -> exposure.make(group, exposed));
        assertThat(Thread.interrupted()).isTrue();
        long[] ones = LongStream.generate(() -> 1).limit(EXPOSED_ELEMENTS).toArray();
        rank.device(MemoryKind.HOST).copy(Buffer.wrap(ones), exposed);
    }

    /** Returns whether the call returned, after checking that it did read what was written too late. */
    private static boolean read(Communicator group, Exposure exposure) {
        long[] received = new long[EXPOSED_ELEMENTS];
        Throwable thrown =
                catchThrowableOfType(CommunicationException.class, () -> exposure.make(group, Buffer.wrap(received)));
        assertThat(received).containsOnly(1);
        return thrown == null;
    }
}

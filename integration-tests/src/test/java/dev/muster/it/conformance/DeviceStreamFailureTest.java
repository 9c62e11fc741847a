package dev.muster.it.conformance;

import static dev.muster.memory.MemoryKind.CUDA;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.fixtures.StandInBackend;
import dev.muster.fixtures.StandInDevice;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import org.junit.jupiter.api.Test;

/** Work that fails on a device's stream, here a stand-in's, does not pass for a call that succeeded. */
class DeviceStreamFailureTest {
    private final Simulation pair = Simulation.of(2)
            .with(JoinOptions.builder()
                    .provider(new StandInDevice.Provider())
                    .backend(new StandInBackend())
                    .build());

    @Test
    void aPlainCallThrowsIfItsOwnWorkFails() {
        pair.run(rank -> {
            Communicator world = rank.world(CUDA);
            Buffer buffer = rank.allocate(CUDA, DataType.FP32, 2 - rank.worldRank());
            if (rank.worldRank() == 0) {
                world.send(buffer, 1);
            } else {
                // The stand-in finds that the data does not fit only when its stream gets there.
                failsInTheBackend(() -> world.receive(buffer, 0));
            }
        });
    }

    @Test
    void aCallIsNotEnqueuedBehindWorkThatIsKnownToHaveFailed() {
        pair.run(rank -> {
            Communicator world = rank.world(CUDA);
            DeviceStream stream = rank.device(CUDA).newStream();
            stream.enqueue(() -> {
                throw new ArithmeticException("the engine's kernel failed");
            });
            stream.record().synchronize();

            failsInTheBackend(() -> world.on(stream).barrier());
        });
    }

    private static void failsInTheBackend(Runnable call) {
        assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(call::run)
                .returns(Reason.BACKEND, CommunicationException::reason);
    }
}

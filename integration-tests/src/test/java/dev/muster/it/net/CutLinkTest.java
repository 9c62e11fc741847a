package dev.muster.it.net;

import static dev.muster.it.net.Loopback.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.it.hosts.Namespaces;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A wait without a deadline, on a link that goes silent: the loopback of a network namespace made for the test. */
@Tag("thorough")
class CutLinkTest {
    @Test
    void keepAliveEndsAWaitForAMessage() throws Exception {
        List<String> command = Stream.concat(Namespaces.loopbackOnly().stream(), Program.java(Pair.class).stream())
                .toList();
        try (Program pair = new Program(command, Map.of())) {
            pair.await("connected");
            String process = "" + pair.process.pid();
            List<String> cut = List.of(
                    "nsenter", "--preserve-credentials", "-U", "-n", "-t", process, "ip", "link", "set", "lo", "down");
            try (Program cutter = new Program(cut, Map.of())) {
                cutter.succeeded();
            }
            assertThat(pair.succeeded()).last().asString().contains("the link to it was cut");
        }
    }

    /** Two ranks, of which one waits for a message that the other never sends. */
    static final class Pair {
        private Pair() {}

        public static void main(String[] arguments) {
            CyclicBarrier both = new CyclicBarrier(2);
            Simulation.of(2)
                    .with(JoinOptions.builder()
                            .backend("tcp")
                            .timeout(Duration.ofSeconds(8))
                            .build())
                    .run(rank -> {
                        Communicator world = rank.world();
                        both.await();
                        if (rank.worldRank() == 1) {
                            IO.println("connected");
                            IO.println(assertFails(() -> world.receiveMessage(0), Reason.PEER_DIED, 0)
                                    .getMessage()
                                    .replace('\n', ' '));
                        }
                        both.await();
                    });
        }
    }
}

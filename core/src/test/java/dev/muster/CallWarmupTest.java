package dev.muster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.launch.LocalJob;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The warm-up's manners. That it makes calls fast is for {@code muster bench --cold} to show. */
class CallWarmupTest {
    /** Several times the delay after which a warm-up starts. */
    private static final Duration DELAY = Duration.ofMillis(800);

    @TempDir
    Path directory;

    /** A rank that prints what it sees of the warm-up. With an argument, it lets that finish and then joins again. */
    static final class Observer {
        private Observer() {}

        public static void main(String[] args) throws InterruptedException {
            AtomicInteger heard = new AtomicInteger();
            JoinOptions options = JoinOptions.builder()
                    .listener((_, _, _, _) -> heard.incrementAndGet())
                    .build();
            boolean wanted = !"0".equals(System.getenv("MUSTER_WARMUP"));
            try (Rank rank = Muster.join(options)) {
                Communicator world = rank.world();
                do {
                    Thread.sleep(DELAY);
                } while (wanted && threads().size() < 2);
                IO.println("warming " + !threads().isEmpty() + ", daemons "
                        + threads().stream().allMatch(Thread::isDaemon));
                while (args.length > 0 && !threads().isEmpty()) {
                    Thread.sleep(100);
                }
                int[] sum = {rank.worldRank() + 1};
                world.allReduce(Buffer.wrap(sum), ReduceOp.SUM);
                IO.println("sum " + sum[0] + ", calls heard " + heard.get());
            }
            IO.println("threads after close " + threads().size());
            if (args.length > 0) {
                try (Rank rank = Muster.join()) {
                    rank.world().barrier();
                    Thread.sleep(DELAY);
                    IO.println("threads after another join " + threads().size());
                }
            }
        }
    }

    private static List<Thread> threads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("muster-warmup"))
                .toList();
    }

    private List<String> observe(String variable, String value, String... arguments) throws Exception {
        List<String> lines;
        try (LocalJob job = LocalJob.of(2, LocalJob.javaCommand(List.of(), Observer.class, List.of(arguments)))
                .environment(Map.of("MUSTER_SHM_DIR", directory.toString(), variable, value))
                .adjust((process, _) -> process.redirectOutput(ProcessBuilder.Redirect.PIPE))
                .start()) {
            job.await();
            lines = job.process(0).inputReader(UTF_8).lines().toList();
        }
        assertThat(directory).isEmptyDirectory();
        return lines;
    }

    @Test
    void itRunsOnDaemonsThatTheEngineDoesNotHearAndEndsWithTheRank() throws Exception {
        assertThat(observe("MUSTER_BACKEND", "cpu"))
                .containsExactly("warming true, daemons true", "sum 3, calls heard 1", "threads after close 0");
    }

    @Test
    @Tag("thorough")
    void itRunsOnceInAJvm() throws Exception {
        assertThat(observe("MUSTER_BACKEND", "tcp", "again"))
                .startsWith("warming true, daemons true")
                .endsWith("threads after another join 0");
    }

    @Test
    void itCanBeTurnedOff() throws Exception {
        assertThat(observe("MUSTER_WARMUP", "0")).startsWith("warming false, daemons true");
    }

    @Test
    void ranksThatAreThreadsHaveNone() {
        Simulation.of(2).run(rank -> {
            rank.world().barrier();
            Thread.sleep(DELAY);
            assertThat(threads()).isEmpty();
        });
    }
}

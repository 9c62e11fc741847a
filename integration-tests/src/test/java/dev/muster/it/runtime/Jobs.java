package dev.muster.it.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Starts {@link RankProcess}es, talks to several at once, and kills them all after the test. */
final class Jobs implements AfterEachCallback {
    /** A deadline that a test which ends has not waited for. */
    static final int AN_HOUR = 3600;

    static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    static final List<String> PLAIN_JVM =
            List.of(JAVA, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"));

    private final List<RankProcess> started = new ArrayList<>();

    /** Starts a rank that waits to be told to join; {@code variables} add to those of a launcher. */
    RankProcess start(List<String> java, int rank, int size, Path rendezvous, Map<String, String> variables)
            throws IOException {
        Map<String, String> environment = new HashMap<>(Map.of(
                "RANK", String.valueOf(rank),
                "WORLD_SIZE", String.valueOf(size),
                "MUSTER_TIMEOUT", String.valueOf(AN_HOUR),
                "MUSTER_RENDEZVOUS_DIR", rendezvous.toString()));
        environment.putAll(variables);
        started.add(new RankProcess(java, environment));
        return started.getLast();
    }

    /** Waits for ranks that have just been started, and has them join. */
    static List<RankProcess> joined(List<RankProcess> ranks) throws IOException {
        expect(ranks, "started");
        tellAndExpect(ranks, "join", "joined");
        return ranks;
    }

    static void tellAndExpect(List<RankProcess> ranks, String command, String answer) throws IOException {
        for (RankProcess rank : ranks) {
            rank.tell(command);
        }
        expect(ranks, answer);
    }

    static void expect(List<RankProcess> ranks, String answer) throws IOException {
        for (RankProcess rank : ranks) {
            assertThat(rank.answer()).isEqualTo(answer);
        }
    }

    @Override
    public void afterEach(ExtensionContext context) {
        started.forEach(RankProcess::close);
    }
}

package dev.muster.examples.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.testkit.RankTest;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class EngineTest {
    private static final List<String> PROMPTS = List.of("Hello, world", "Jello, world", "", "Grüße");

    @RankTest(ranks = 2)
    void twoRanksGiveTheTokensOfOne(Rank rank) {
        compareWithUnsharded(rank);
    }

    @RankTest(ranks = 4)
    void fourRanksGiveTheTokensOfOne(Rank rank) {
        compareWithUnsharded(rank);
    }

    @RankTest(deployment = "mixed.yaml")
    void attentionAndMlpMayBeShardedDifferently(Rank rank) {
        compareWithUnsharded(rank);
    }

    @Test
    void tokensDependOnTheirPromptAndOnNoEarlierOne() {
        List<String> tokens = unsharded(PROMPTS);
        assertThat(tokens).doesNotHaveDuplicates();
        assertThat(unsharded(PROMPTS.reversed())).isEqualTo(tokens.reversed());
    }

    private static void compareWithUnsharded(Rank rank) {
        try (Engine engine = new Engine(rank)) {
            if (rank.worldRank() == Engine.LEADER) {
                assertThat(generate(engine, PROMPTS)).isEqualTo(unsharded(PROMPTS));
            } else {
                engine.follow();
            }
        }
    }

    private static List<String> unsharded(List<String> prompts) {
        try (Rank alone = Muster.join();
                Engine engine = new Engine(alone)) {
            return generate(engine, prompts);
        }
    }

    private static List<String> generate(Engine engine, List<String> prompts) {
        return prompts.stream().map(engine::generate).map(Arrays::toString).toList();
    }
}

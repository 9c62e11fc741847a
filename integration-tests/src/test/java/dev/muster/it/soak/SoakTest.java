package dev.muster.it.soak;

import static dev.muster.it.soak.Phase.CALLING;
import static dev.muster.it.soak.Phase.CALLING_IN_PAIR;
import static dev.muster.it.soak.Phase.CLOSING;
import static dev.muster.it.soak.Phase.FORMING;
import static dev.muster.it.soak.Phase.JOINING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.it.soak.SoakRankProcess.Code;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The short forms. A run throws at the first thing that is wrong, so what is left to assert is that it did its work. */
@EnabledOnOs(OS.LINUX)
class SoakTest {
    @Test
    void randomCallsAreRightAndLeakNothing() throws Exception {
        Soak.Result result = Soak.run(Conditions.of(3, 1), 3000, 8, _ -> Code.QUICK);

        assertThat(result.operations()).isGreaterThanOrEqualTo(3000);
    }

    @Test
    @Tag("thorough")
    void ranksCarryOnAfterKillsInEveryPhase() throws Exception {
        List<Phase> aims = List.of(CALLING, JOINING, CALLING_IN_PAIR, FORMING, CALLING, CLOSING);

        ChaosRun.Result result = ChaosRun.run(Conditions.of(3, 1), Duration.ofSeconds(5), aims, _ -> {});

        assertThat(result.kills())
                .hasSameSizeAs(aims)
                .allSatisfy(kill -> assertThat(kill.reactions()).isNotEmpty());
    }
}

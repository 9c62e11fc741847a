package dev.muster.cli.internal.rehearse.sharded;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.muster.cli.internal.rehearse.sharded.ExpertGate.Choices;
import org.junit.jupiter.api.Test;

class SeededGateTest {
    @Test
    void aNearTieChangesTheChoiceButNotTheMixture() {
        Choices one = choose(2, 1, Math.nextUp(1f), 0);
        Choices other = choose(2, Math.nextUp(1f), 1, 0);

        assertThat(one.experts()).containsExactly(0, 2);
        assertThat(other.experts()).containsExactly(0, 1);
        float[] weights = {(float) Math.tanh(1), 0};
        assertThat(one.weights()).containsExactly(weights, within(1e-6f));
        assertThat(other.weights()).containsExactly(weights, within(1e-6f));
    }

    private static Choices choose(float... scores) {
        Matrix row = new Matrix(1, scores.length);
        System.arraycopy(scores, 0, row.values, 0, scores.length);
        return SeededGate.top(row);
    }
}

package dev.muster.testkit;

import dev.muster.JoinOptions;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.testkit.internal.algorithm.CostRule;
import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Test;

/**
 * The tests that every {@link CollectiveAlgorithm} passes. Extend this class in a JUnit 5 test and supply the algorithm:
 *
 * {@snippet :
 * class RingTest extends AlgorithmConformance {
 *     protected CollectiveAlgorithm algorithm() {
 *         return new RingAllReduce();
 *     }
 * }
 * }
 *
 * <p>All rules for a backend are checked with the algorithm asked for by name, over the {@code cpu} backend, whose sends
 * wait for their receives. One more rule holds the algorithm to its stated cost.
 */
public abstract class AlgorithmConformance extends CollectiveConformance {
    /** For subclasses. */
    protected AlgorithmConformance() {}

    /** Returns the algorithm under test. */
    protected abstract CollectiveAlgorithm algorithm();

    @Override
    protected final CollectiveProvider provider() {
        boolean sameBits = algorithm().keepsRankOrder();
        return new WrappingProvider("cpu with " + algorithm().name(), "cpu", MemoryKind.HOST) {
            @Override
            protected Collective wrap(GroupContext group, Collective cpu) {
                return cpu;
            }

            @Override
            protected boolean keeps(Property property) {
                return property == Property.DEATH_DETECTION || (sameBits && property != Property.MISMATCH_DETECTION);
            }
        };
    }

    @Override
    final JoinOptions.Builder baseOptions() {
        CollectiveAlgorithm algorithm = algorithm();
        return JoinOptions.builder().provider(algorithm).set(CollectiveAlgorithm.REQUESTED, algorithm.name());
    }

    @Test
    @DisplayName("Rule 26: an algorithm keeps to its stated steps, messages and bytes, on 2 to 256 members")
    final void rule26Cost() {
        CostRule.check(algorithm());
    }
}

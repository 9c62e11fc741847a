package dev.muster.it.conformance;

import dev.muster.JoinOptions;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.CollectiveProvider;
import dev.muster.testkit.CollectiveConformance;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

/**
 * The built-in algorithms that the selector prefers only in large groups or for large calls, here asked for by name.
 * {@link ComposedConformanceTest} covers the others.
 */
@Tag("thorough")
class AlgorithmsConformanceTest {
    abstract static class NamedAlgorithms extends CollectiveConformance {
        private final String names;

        NamedAlgorithms(String names) {
            this.names = names;
        }

        @Override
        protected CollectiveProvider provider() {
            return new CpuWrapper(
                    (_, cpu) -> cpu, Property.RANK_ORDER, Property.FP32_ACCUMULATION, Property.DEATH_DETECTION);
        }

        @Override
        protected void configure(JoinOptions.Builder options, int rank) {
            options.set(CollectiveAlgorithm.REQUESTED, names);
        }

        @Override
        protected long largestBytes() {
            return 256 << 10;
        }
    }

    @Nested
    class Logarithmic extends NamedAlgorithms {
        Logarithmic() {
            super("bruck,binomial-tree");
        }
    }

    @Nested
    class Pipelined extends NamedAlgorithms {
        Pipelined() {
            super("bruck-two-shot,pipelined-chain,staged-one-shot");
        }
    }

    @Nested
    class Split extends NamedAlgorithms {
        Split() {
            super("two-shot,scatter-all-gather,mapped-one-shot");
        }
    }
}

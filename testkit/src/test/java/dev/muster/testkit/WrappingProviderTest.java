package dev.muster.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.JoinOptions;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import org.junit.jupiter.api.Test;

/** It is here rather than beside its subject, because it needs a backend on the class path. */
class WrappingProviderTest {
    @Test
    void inheritsTypesAndReductionsButOnlyThePropertiesThatItKeeps() {
        Capabilities declared = new Around("cpu").capabilities();

        assertThat(declared.types()).contains(DataType.BF16, DataType.INT64);
        assertThat(declared.reductions()).contains(ReduceOp.SUM, ReduceOp.AVERAGE);
        assertThat(declared.properties()).containsExactly(Property.RANK_ORDER);
    }

    @Test
    void isUnavailableWithoutTheBackendThatItWraps() {
        assertThat(new Around("absent").probe(JoinOptions.defaults().settings()).toString())
                .startsWith("unavailable: it wraps 'absent'");
    }

    @Test
    void cannotWrapItself() {
        assertThatIllegalArgumentException().isThrownBy(() -> new Around("around"));
    }

    private static final class Around extends WrappingProvider {
        Around(String wrapped) {
            super("around", wrapped, MemoryKind.HOST);
        }

        @Override
        protected boolean keeps(Property property) {
            return property == Property.RANK_ORDER;
        }

        @Override
        protected Collective wrap(GroupContext group, Collective wrapped) {
            return wrapped;
        }
    }
}

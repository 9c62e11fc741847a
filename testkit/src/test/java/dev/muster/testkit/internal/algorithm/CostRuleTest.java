package dev.muster.testkit.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import java.util.List;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CostRuleTest {
    static List<Named<CollectiveAlgorithm>> builtIn() {
        try (Rank rank = Muster.join(JoinOptions.builder().worldRank(0, 1).build())) {
            return rank.context().providers(CollectiveAlgorithm.class).stream()
                    .map(each -> Named.of(each.name(), each))
                    .toList();
        }
    }

    private static CollectiveAlgorithm builtIn(String name) {
        return builtIn().stream()
                .filter(each -> each.getName().equals(name))
                .findFirst()
                .orElseThrow()
                .getPayload();
    }

    @ParameterizedTest
    @MethodSource("builtIn")
    @Tag("thorough")
    void eachBuiltInAlgorithmKeepsToItsStatedCost(CollectiveAlgorithm algorithm) {
        CostRule.check(algorithm);
    }

    /** The rule holds a cost from above only, so these show that the stated costs are not simply generous. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            direct,             BROADCAST,  256, 1000,     1,   255, 1020000
            one-shot,           ALL_REDUCE,   4, 1000,     1,     3,   12000
            two-shot,           ALL_REDUCE,   4, 1000,     2,     6,    6000
            dissemination,      BARRIER,    256,    0,     8,     8,       8
            bruck,              ALL_REDUCE, 256,    8,     8,     8,    8160
            bruck,              ALL_TO_ALL, 256,    1,     8,     8,    4096
            bruck-two-shot,     ALL_REDUCE, 256, 2048,    16,    16,   40928
            binomial-tree,      BROADCAST,  256, 1000,     8,     8,   32000
            binomial-tree,      GATHER,     100,   10,     7,     7,    3960
            scatter-all-gather, BROADCAST,    5, 1000,     2,     7,    7000
            pipelined-chain,    BROADCAST,    4, 1048576, 18,    18, 4718592
            """)
    void statedCostsAreExact(
            String name, Operation operation, int members, long block, long steps, long messages, long bytes) {
        DryCall.Shape shape = new DryCall.Shape(operation, members, block, List.of());

        assertThat(new DryRun(1 << 20).count(builtIn(name), shape))
                .isEqualTo(builtIn(name).cost(shape))
                .isEqualTo(new CollectiveAlgorithm.Cost(steps, messages, bytes));
    }

    /** A barrier in which each member receives from the one before it, and sends to the one after. */
    private record Neighbours(Cost stated, boolean inOneBatch) implements CollectiveAlgorithm {
        @Override
        public String name() {
            return "neighbours";
        }

        @Override
        public boolean appliesTo(CallShape call) {
            return call.operation() == Operation.BARRIER;
        }

        @Override
        public Cost cost(CallShape call) {
            return stated;
        }

        @Override
        public void run(Call call, AlgorithmContext member) {
            Buffer tokens = member.scratch(DataType.UINT8, 8);
            member.batch().send(tokens, 0, 4, (member.rank() + 1) % member.size());
            if (!inOneBatch) {
                member.exchange();
            }
            member.batch().receive(tokens, 4, 4, Math.floorMod(member.rank() - 1, member.size()));
            member.exchange();
        }
    }

    @Test
    void anUnderstatedCostFails() {
        assertThatThrownBy(() -> CostRule.check(new Neighbours(new CollectiveAlgorithm.Cost(1, 1, 3), true)))
                .hasMessageContaining(
                        "states Cost[steps=1, messages=1, bytes=3] but takes Cost[steps=1, messages=1, bytes=4]");
    }

    @Test
    void anAlgorithmThatCountsOnBufferedSendsFails() {
        assertThatThrownBy(() -> CostRule.check(new Neighbours(new CollectiveAlgorithm.Cost(2, 2, 8), false)))
                .hasMessageContaining("the members that wait for ever");
    }
}

package dev.muster.it.runtime;

import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Simulation;
import dev.muster.memory.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Beyond the sizes of the testkit, each of two ranks lends or stages by whether its own call is in place. */
class LargePairTest {
    private static final int COUNT = (5 << 18) + 3;

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void anAllReduceIsRightHoweverManyRanksAreInPlace(int ranksInPlace) {
        int[] sums = IntStream.range(0, COUNT).map(index -> 3 * index).toArray();
        Simulation.of(2).run(rank -> {
            int[] values = IntStream.range(0, COUNT)
                    .map(index -> (1 + rank.worldRank()) * index)
                    .toArray();
            Buffer source = rank.allocate(INT32, COUNT);
            source.segment().copyFrom(MemorySegment.ofArray(values));
            Buffer destination = rank.worldRank() < ranksInPlace ? source : rank.allocate(INT32, COUNT);

            rank.world().allReduce(source, destination, SUM);

            assertThat(Arrays.mismatch(destination.segment().toArray(JAVA_INT), sums))
                    .as("the first wrong element")
                    .isEqualTo(-1);
        });
    }
}

package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class HeapOperandsTest {
    private static final int BYTES = 2 * KernelScratch.BLOCK_BYTES + 200;
    private static final List<Supplier<MemorySegment>> KINDS = List.of(
            () -> Arena.ofAuto().allocate(BYTES),
            () -> MemorySegment.ofArray(new byte[BYTES]),
            () -> MemorySegment.ofArray(new short[BYTES / 2]),
            () -> MemorySegment.ofArray(new int[BYTES / 4]),
            () -> MemorySegment.ofArray(new float[BYTES / 4]),
            () -> MemorySegment.ofArray(new long[BYTES / 8]),
            () -> MemorySegment.ofArray(new double[BYTES / 8]));

    private final Random random = new Random(1);

    private MemorySegment anySegment() {
        byte[] contents = new byte[BYTES];
        random.nextBytes(contents);
        return KINDS.get(random.nextInt(KINDS.size())).get().copyFrom(MemorySegment.ofArray(contents));
    }

    @ParameterizedTest
    @EnumSource
    void anyMixOfSegmentsGivesTheScalarBitsInPlaceOrNot(DataType type) {
        Reducer vector = new VectorReducer(KernelWarmup.NEVER);
        long bytes = BYTES - 8L;
        for (int trial = 0; trial < 40; trial++) {
            int parts = 2 + trial % 3;
            MemorySegment[] sources =
                    Stream.generate(this::anySegment).limit(parts).toArray(MemorySegment[]::new);
            long[] offsets =
                    LongStream.generate(() -> random.nextInt(8)).limit(parts).toArray();
            int own = random.nextInt(parts);
            MemorySegment destination = trial % 2 == 0 ? sources[own] : anySegment();
            MemorySegment expected = MemorySegment.ofArray(destination.toArray(JAVA_BYTE));

            new ScalarReducer().reduce(type, ReduceOp.SUM, sources, offsets, parts, expected, offsets[own], bytes);
            vector.reduce(type, ReduceOp.SUM, sources, offsets, parts, destination, offsets[own], bytes);
            assertThat(destination.mismatch(expected)).as("trial %d", trial).isEqualTo(-1);
        }
    }
}

package dev.muster.cpu.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.SPARSE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.sun.management.ThreadMXBean;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the scalar and the vector reducer to the same bits: those of {@link ExpectedReduction}. */
class ReducerTest {
    private final List<Reducer> reducers = List.of(new ScalarReducer(), new VectorReducer(KernelWarmup.NEVER));
    private final SplittableRandom random = new SplittableRandom(1);

    static Stream<Arguments> everyReduction() {
        return Stream.of(DataType.values())
                .flatMap(type -> Stream.of(ReduceOp.values()).map(op -> arguments(type, op)));
    }

    @ParameterizedTest
    @MethodSource("everyReduction")
    void countsAroundVectorsAndBlocks(DataType type, ReduceOp op) {
        int granule = ReduceKernel.WIDEST_VECTOR_BYTES / type.bytes();
        int block = KernelScratch.BLOCK_BYTES / type.bytes();
        int directBlock = VectorReducer.PAIR_BLOCK_BYTES / type.bytes();

        for (int edge :
                new int[] {1, granule / 2, granule, Accumulator.CAPACITY, block, directBlock, directBlock + granule}) {
            for (int count = edge - 1; count <= edge + 1; count++) {
                check(type, op, 2, count, ReductionCase.APART);
            }
        }
        check(type, op, 4, block + granule + 1, ReductionCase.APART);
    }

    @ParameterizedTest
    @MethodSource("everyReduction")
    void theDestinationMayBeAnyPart(DataType type, ReduceOp op) {
        for (int parts : new int[] {1, 2, 3, 5}) {
            for (int destination = ReductionCase.APART; destination < parts; destination++) {
                check(type, op, parts, 43, destination);
                check(type, op, parts, 131, destination);
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void averagesAThousandParts(DataType type) {
        ReductionCase.Elements elements = type.isFloatingPoint()
                ? (_, _) -> ExpectedReduction.encode(type, random.nextDouble())
                : ReductionCase.mixed(type, random);
        check(new ReductionCase(
                type, ReduceOp.AVERAGE, 1024, ReduceKernel.WIDEST_VECTOR_BYTES / type.bytes() + 1, 1023, elements));
    }

    @ParameterizedTest
    @EnumSource
    void everyHalfPrecisionPattern(ReduceOp op) {
        for (DataType type : List.of(DataType.FP16, DataType.BF16)) {
            // Each meets a pattern of about its size, so that most results are rounded and many are ties.
            check(new ReductionCase(
                    type,
                    op,
                    2,
                    1 << 16,
                    ReductionCase.APART,
                    (part, index) -> part == 0 ? index : index ^ (random.nextInt() & 0x87FF)));
        }
    }

    @ParameterizedTest(name = "{0}: {4}")
    @CsvSource(textBlock = """
            BF16, SUM,     3F80 3B80,      3F80, a tie goes down to even
            BF16, SUM,     3F81 3B80,      3F82, a tie goes up to even
            BF16, SUM,     3F80 3B80 3B80, 3F81, partial sums are not rounded
            BF16, SUM,     7F7F 7B00,      7F80, a tie above the greatest number is infinite
            BF16, SUM,     7F80 FF80,      7FC0, a new NaN is canonical
            BF16, MIN,     0000 8000,      8000, -0 is below +0
            FP16, SUM,     3C00 1000,      3C00, a tie goes down to even
            FP16, SUM,     3C01 1000,      3C02, a tie goes up to even
            FP16, SUM,     3C00 1000 1000, 3C01, partial sums are not rounded
            FP16, AVERAGE, 7BFF 7BFF,      7BFF, the sum may exceed the type
            FP16, AVERAGE, 0001 0002,      0002, a subnormal tie goes to even
            FP16, MAX,     7C00 FC01,      7E00, a signalling NaN wins and is canonical
            FP32, SUM,     4B800000 3F800000 CB800000, 0, parts are folded in order
            INT8, AVERAGE, 7F 04,          C2,   the sum wraps and the quotient is cut toward zero
            UINT8, MAX,    7F 80,          80,   elements are unsigned
            """)
    void knownResults(DataType type, ReduceOp op, String inputs, String result, String why) {
        long[] parts = Stream.of(inputs.split(" ", -1))
                .mapToLong(bits -> Long.parseLong(bits, 16))
                .toArray();
        assertThat(ExpectedReduction.reduce(type, op, parts)).as(why).isEqualTo(Long.parseLong(result, 16));
        check(new ReductionCase(type, op, parts.length, 67, ReductionCase.APART, (part, _) -> parts[part]));
    }

    @Test
    void offsetsBeyondFourGibibytes(@TempDir Path directory) throws IOException {
        int[] values = IntStream.range(0, 100).toArray();
        long[] offsets = {1, (1L << 31) - 99, (1L << 32) - 99};
        long result = (1L << 32) + 1001;
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(directory.resolve("sparse"), CREATE_NEW, SPARSE, READ, WRITE)) {
            MemorySegment memory =
                    file.map(FileChannel.MapMode.READ_WRITE, 0, result + (long) values.length * Integer.BYTES, arena);
            for (long offset : offsets) {
                MemorySegment.copy(values, 0, memory, JAVA_INT_UNALIGNED, offset, values.length);
            }
            MemorySegment[] sources = {memory, memory, memory};
            for (Reducer reducer : reducers) {
                MemorySegment sums = memory.asSlice(result).fill((byte) 0);
                reducer.reduce(DataType.INT32, ReduceOp.SUM, sources, offsets, 3, memory, result, 4L * values.length);
                assertThat(sums.toArray(JAVA_INT_UNALIGNED))
                        .isEqualTo(IntStream.of(values).map(value -> 3 * value).toArray());
            }
        }
    }

    /** Until it is compiled a kernel allocates its vectors and runs no SIMD instruction, so this checks both ends. */
    @ParameterizedTest
    @CsvSource({
        "FP32, SUM, 2, 172",
        "FP32, SUM, 2, 2048",
        "FP16, SUM, 2, 2048",
        "BF16, SUM, 2, 2048",
        "BF16, AVERAGE, 3, 2048",
        "FP64, MIN, 4, 2048",
        "UINT8, MAX, 2, 2048"
    })
    @Timeout(120)
    void compiledKernelsAllocateNothingAndGiveTheSameBits(DataType type, ReduceOp op, int parts, int bytes)
            throws InterruptedException {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Reducer reducer = new VectorReducer(KernelWarmup.NEVER);
        MemorySegment[] sources = new MemorySegment[parts];
        Arrays.fill(sources, Arena.ofAuto().allocate(bytes));
        long[] offsets = new long[parts];
        long allocated;
        do {
            Thread.sleep(1); // Leaves the compiler a core, and lets the timeout in.
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int call = 0; call < 50; call++) {
                reducer.reduce(type, op, sources, offsets, parts, sources[0], 0, bytes);
            }
            allocated = threads.getCurrentThreadAllocatedBytes() - before;
        } while (allocated > 0);

        check(type, op, parts, bytes / type.bytes(), parts - 1);
        check(type, op, parts, 1 << 16, parts - 1);
    }

    @ParameterizedTest
    @CsvSource({"FP32, ONLY, 0", "FP32, ONLY, 5", "BF16, FIRST, 0", "FP16, ONLY, 0"})
    void aKernelThatItsTrainerHasPassedAllocatesNothing(DataType type, KernelSpec.Role role, int placement) {
        KernelSpec spec = new KernelSpec(type, ReduceOp.SUM, role, placement);
        ReduceKernel kernel = KernelCache.define(spec);
        KernelScratch scratch = new KernelScratch();
        MemorySegment own = placement == 0 ? Arena.ofAuto().allocate(4096) : HeapOperands.allocate(type, 4096);
        MemorySegment peers = Arena.ofAuto().allocate(4096);
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        LongSupplier allocatedByACall = () -> {
            long before = threads.getCurrentThreadAllocatedBytes();
            kernel.combine(own, 0, peers, 0, own, 0, 4096, 2, scratch);
            return threads.getCurrentThreadAllocatedBytes() - before;
        };
        assertThat(allocatedByACall.getAsLong()).isPositive();

        assumeTrue(KernelTrainer.train(spec, kernel), "the machine is too slow or too busy to compile the kernel");

        assertThat(allocatedByACall.getAsLong()).isZero();
    }

    private void check(DataType type, ReduceOp op, int parts, int count, int destinationPart) {
        check(new ReductionCase(type, op, parts, count, destinationPart, ReductionCase.mixed(type, random)));
    }

    private void check(ReductionCase trial) {
        reducers.forEach(trial::check);
    }
}

package dev.muster.cli.internal.bench;

import dev.muster.cli.internal.launch.Failure;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which calls to measure; a picocli mixin. */
final class SweepOptions {
    private static final long DEFAULT_SMALLEST = 8;

    /** Both buffers of four ranks then fit in a container's 64 MB of shared memory. */
    private static final long DEFAULT_LARGEST = 4 << 20;

    private static final int MOST_SIZES = 100_000;
    private static final String ALL = "all";

    @Option(
            names = {"-b", "--minbytes"},
            paramLabel = "SIZE",
            description = "The first size; K, M and G are binary (default: 8).")
    private @Nullable String smallest;

    @Option(
            names = {"-e", "--maxbytes"},
            paramLabel = "SIZE",
            description = "The last size (default: 4M).")
    private @Nullable String largest;

    @Option(
            names = {"-f", "--stepfactor"},
            paramLabel = "F",
            description = "Multiply the size by F (default: 2).")
    private @Nullable Integer factor;

    @Option(
            names = {"-i", "--stepbytes"},
            paramLabel = "SIZE",
            description = "Add this to the size instead.")
    private @Nullable String increment;

    @Option(
            names = {"-d", "--datatype"},
            paramLabel = "TYPE",
            description = "fp64, fp32 (default), fp16, bf16, int8, uint8, int32, int64, NCCL's name for one, or all.")
    private @Nullable String type;

    @Option(
            names = {"-o", "--op"},
            paramLabel = "REDOP",
            description = "sum (default), prod, min, max, avg or all.")
    private String reduction = "sum";

    @Option(
            names = {"-r", "--root"},
            paramLabel = "ROOT",
            description = "A rank (default: 0), or all, which may be spelled -1.")
    private String root = "0";

    Sweep sweep(BenchOperation operation, int ranks, YaliVariables yali) {
        List<ReduceOp> reductions = ALL.equalsIgnoreCase(reduction)
                ? List.of(ReduceOp.values())
                : List.of(ChoiceNames.reduction(reduction));
        List<Integer> roots = ALL.equalsIgnoreCase(root) || root.equals("-1")
                ? IntStream.range(0, ranks).boxed().toList()
                : List.of((int) NumberArguments.whole("-r", root, 0, ranks - 1));
        Optional<Long> elements = smallest == null && largest == null ? yali.elements() : Optional.empty();
        List<Long> sizes = sizes();
        List<SizeSeries> series = new ArrayList<>();
        for (DataType each : types(yali)) {
            List<Long> counts = elements.map(List::of)
                    .orElseGet(() -> sizes.stream()
                            .map(bytes -> operation.count(bytes / each.bytes(), ranks))
                            .distinct()
                            .toList());
            for (ReduceOp op : operation.reduces() ? reductions : List.of(ReduceOp.SUM)) {
                for (int from : operation.hasRoot() ? roots : List.of(0)) {
                    series.add(new SizeSeries(operation, ranks, each, op, from, counts));
                }
            }
        }
        return new Sweep(series);
    }

    private List<DataType> types(YaliVariables yali) {
        if (type == null) {
            return List.of(yali.type().orElse(DataType.FP32));
        }
        return ALL.equalsIgnoreCase(type) ? List.of(DataType.values()) : List.of(ChoiceNames.type("-d", type));
    }

    private List<Long> sizes() {
        Optional<Long> given = Optional.ofNullable(smallest).map(text -> NumberArguments.bytes("-b", text));
        long last =
                largest != null ? NumberArguments.bytes("-e", largest) : Math.max(DEFAULT_LARGEST, given.orElse(0L));
        long first = given.orElse(Math.min(DEFAULT_SMALLEST, last));
        if (first > last) {
            throw Failure.badInput("-b " + smallest + " is more than -e " + largest + "; -b is the first size");
        }
        List<Long> sizes = LongStream.iterate(first, size -> size <= last, step())
                .limit(MOST_SIZES + 1)
                .boxed()
                .toList();
        if (sizes.size() > MOST_SIZES) {
            throw Failure.badInput("-i " + increment + " gives more than " + MOST_SIZES + " sizes; take larger steps");
        }
        return sizes;
    }

    /** As in nccl-tests, a factor above 1 wins over an increment, and a factor of 1 means steps of 1M. */
    private LongUnaryOperator step() {
        int times = factor != null ? NumberArguments.atLeast("-f", factor, 1) : increment == null ? 2 : 1;
        long added = NumberArguments.bytes("-i", increment == null ? "1M" : increment);
        if (times > 1) {
            return size -> size > NumberArguments.MOST_BYTES / times ? Long.MAX_VALUE : Math.max(1, size * times);
        }
        if (added == 0) {
            throw Failure.badInput("-i is " + increment + ", but must be at least 1 byte");
        }
        return size -> size + added;
    }
}

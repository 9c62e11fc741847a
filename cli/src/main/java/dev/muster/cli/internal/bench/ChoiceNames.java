package dev.muster.cli.internal.bench;

import static java.util.stream.Collectors.joining;

import dev.muster.cli.internal.launch.Failure;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;

/** Reads choices in any letter case, by Muster's names and by those of nccl-tests and YALI. */
final class ChoiceNames {
    private static final Map<String, DataType> TYPES = Map.of(
            "double", DataType.FP64,
            "float64", DataType.FP64,
            "float", DataType.FP32,
            "float32", DataType.FP32,
            "f32", DataType.FP32,
            "half", DataType.FP16,
            "float16", DataType.FP16,
            "f16", DataType.FP16,
            "bfloat16", DataType.BF16,
            "int", DataType.INT32);
    private static final Map<String, ReduceOp> REDUCTIONS = Map.of("prod", ReduceOp.PRODUCT, "avg", ReduceOp.AVERAGE);

    private ChoiceNames() {}

    static BenchOperation operation(String text) {
        // The programs of nccl-tests have names such as all_reduce_perf.
        return choose("OP", text.replaceFirst("_perf(_mpi)?$", ""), BenchOperation.values(), Map.of());
    }

    static DataType type(String source, String text) {
        return choose(source, text, DataType.values(), TYPES);
    }

    static ReduceOp reduction(String text) {
        return choose("-o", text, ReduceOp.values(), REDUCTIONS);
    }

    static BufferOrigin memory(String text) {
        return choose("--memory", text, BufferOrigin.values(), Map.of());
    }

    static String of(Enum<?> choice) {
        return choice.name().toLowerCase(Locale.ROOT);
    }

    private static <T extends Enum<T>> T choose(String source, String text, T[] choices, Map<String, T> aliases) {
        String name = text.toLowerCase(Locale.ROOT).replaceAll("[-_]", "");
        T alias = aliases.get(name);
        return Arrays.stream(choices)
                .filter(choice -> choice == alias || of(choice).equals(name))
                .findFirst()
                .orElseThrow(() -> Failure.badInput(source + " is '" + text + "', but must be one of "
                        + Arrays.stream(choices).map(ChoiceNames::of).collect(joining(", "))));
    }
}

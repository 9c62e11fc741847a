package dev.muster.internal.deployment;

import dev.muster.internal.limits.Limits;
import dev.muster.topology.Stage;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** What one entry of a file says about where a stage runs, or what several entries say together. */
record StageSettings(
        Given<String> process,
        Given<Integer> tpSize,
        Given<List<Integer>> gpuIds,
        Given<Double> fraction,
        Given<Long> bytes,
        Given<List<Integer>> runtimeGpuIds,
        Given<Boolean> childProcesses,
        Given<Long> kvCacheBytes) {
    /** The keys whose mistakes are errors. */
    static final List<String> KEYS =
            List.of("name", "process", "gpu", "tp_size", "gpu_memory_fraction", "runtime", "parallelism");

    /** The keys whose mistakes are warnings: see {@link YamlField#lenient()}. */
    private static final List<String> LENIENT_KEYS =
            List.of("total_reserve_bytes", "runtime_gpu_ids", "allow_child_processes");

    static final StageSettings NONE = new StageSettings(
            Given.absent(),
            Given.absent(),
            Given.absent(),
            Given.absent(),
            Given.absent(),
            Given.absent(),
            Given.absent(),
            Given.absent());

    /** One key of an entry. A null is given but has no value, and so unsets an earlier one. */
    record Given<T>(boolean given, Optional<T> value) {
        private static final Given<?> ABSENT = new Given<>(false, Optional.empty());

        @SuppressWarnings("unchecked") // It holds no value of any type.
        static <T> Given<T> absent() {
            return (Given<T>) ABSENT;
        }

        /** Reads one key. An unreadable value counts as absent. */
        static <T> Given<T> read(Optional<YamlField> field, Function<YamlField, Optional<T>> reader) {
            Optional<T> value = field.flatMap(reader);
            return value.isPresent() || field.filter(YamlField::isEmpty).isPresent()
                    ? new Given<>(true, value)
                    : absent();
        }

        Given<T> over(Given<T> earlier) {
            return given ? this : earlier;
        }
    }

    /** Reads an entry, whose keys were checked against {@link #KEYS}. */
    static StageSettings read(YamlField entry, SectionKeys keys) {
        Optional<YamlField> nestedTp = keys.get("parallelism").flatMap(field -> inner(field, "tp"));
        Optional<YamlField> nestedFraction = keys.get("runtime")
                .flatMap(field -> inner(field, "resources"))
                .flatMap(field -> inner(field, "total_gpu_memory_fraction"));
        Given<Double> fraction = either(entry, keys, "gpu_memory_fraction", nestedFraction, YamlField::fraction);
        SectionKeys lenient = keys.lenient(LENIENT_KEYS);
        Optional<YamlField> bytes = lenient.get("total_reserve_bytes");
        if (fraction.value().isPresent() && bytes.isPresent() && !bytes.get().isNull()) {
            bytes.get().warn(bytes.get().path() + " is ignored, since the stage also has a fraction; keep one of them");
            bytes = Optional.empty();
        }
        Optional<YamlField> kvCache = entry.lenient().peek("engine").flatMap(engine -> engine.peek("kv_cache_bytes"));
        return new StageSettings(
                Given.read(keys.get("process"), YamlField::name),
                either(entry, keys, "tp_size", nestedTp, field -> field.integer(1, Limits.MAX_WORLD_SIZE)),
                Given.read(keys.get("gpu"), YamlField::gpuIds),
                fraction,
                Given.read(bytes, YamlField::bytes),
                Given.read(lenient.get("runtime_gpu_ids"), YamlField::gpuIds),
                Given.read(lenient.get("allow_child_processes"), YamlField::flag),
                Given.read(kvCache, YamlField::bytes));
    }

    /** Returns these settings on top of earlier ones. A budget replaces an earlier one in either unit. */
    @SuppressWarnings("ReferenceEquality") // It only spares most stages a copy.
    StageSettings over(StageSettings earlier) {
        if (earlier == NONE) {
            return this;
        }
        boolean budgeted = fraction.value().isPresent() || bytes.value().isPresent();
        return new StageSettings(
                process.over(earlier.process),
                tpSize.over(earlier.tpSize),
                gpuIds.over(earlier.gpuIds),
                budgeted ? fraction : fraction.over(earlier.fraction),
                budgeted ? bytes : bytes.over(earlier.bytes),
                runtimeGpuIds.over(earlier.runtimeGpuIds),
                childProcesses.over(earlier.childProcesses),
                kvCacheBytes.over(earlier.kvCacheBytes));
    }

    StageSettings withoutBytes() {
        return bytes.given()
                ? new StageSettings(
                        process, tpSize, gpuIds, fraction, Given.absent(), runtimeGpuIds, childProcesses, kvCacheBytes)
                : this;
    }

    /** Returns whether the two give different values for a key. */
    boolean conflictsWith(StageSettings other) {
        return !over(other).equals(other.over(this));
    }

    Stage toStage(String name) {
        Stage.Builder stage = Stage.builder(name).gpuIds(ids(gpuIds)).runtimeGpuIds(ids(runtimeGpuIds));
        process.value().ifPresent(stage::process);
        tpSize.value().ifPresent(stage::tpSize);
        fraction.value().ifPresent(stage::memoryFraction);
        bytes.value().ifPresent(stage::memoryBytes);
        return stage.build();
    }

    private static int[] ids(Given<List<Integer>> ids) {
        return ids.value().orElse(List.of()).stream()
                .mapToInt(Integer::intValue)
                .toArray();
    }

    private static Optional<YamlField> inner(YamlField map, String key) {
        return SectionKeys.amongEngines(map, List.of(key)).get(key);
    }

    /** Reads a setting that has a second, nested spelling. */
    private static <T> Given<T> either(
            YamlField entry,
            SectionKeys keys,
            String key,
            Optional<YamlField> nestedField,
            Function<YamlField, Optional<T>> reader) {
        Given<T> flat = Given.read(keys.get(key), reader);
        if (nestedField.isEmpty()) {
            return flat;
        }
        YamlField field = nestedField.get();
        Given<T> nested = Given.read(nestedField, reader);
        field.standsFor(entry.pathOf(key));
        if (flat.value().isEmpty()) {
            return nested.over(flat);
        }
        nested.value()
                .filter(value -> !value.equals(flat.value().get()))
                .ifPresent(value -> field.refuse(field.path() + " is " + value + " but " + key
                        + ", which means the same, is " + flat.value().get() + "; remove one of them"));
        return flat;
    }
}

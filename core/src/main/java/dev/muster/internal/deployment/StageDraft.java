package dev.muster.internal.deployment;

import dev.muster.internal.limits.Limits;
import dev.muster.topology.Stage;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** What the files so far have said about one stage. */
final class StageDraft {
    static final List<String> KEYS =
            List.of("name", "process", "gpu", "tp_size", "gpu_memory_fraction", "runtime", "parallelism");

    private final String name;
    private final Report report;
    private Optional<String> process = Optional.empty();
    private Optional<Integer> tpSize = Optional.empty();
    private List<Integer> gpuIds = List.of();
    private Optional<Double> memoryFraction = Optional.empty();

    StageDraft(String name, Report report) {
        this.report = report;
        this.name = name;
    }

    /** Returns whether an entry says where its stage runs, which one that only adjusts a stage need not. */
    static boolean isDefinition(Keys entry) {
        return entry.get("process").isPresent()
                || entry.get("tp_size").isPresent()
                || entry.get("parallelism").isPresent();
    }

    void read(Keys entry) {
        entry.read("process", field -> process = field.name());
        entry.read("gpu", field -> gpuIds = field.gpuIds());

        Optional<Field> nestedTp = entry.get("parallelism")
                .flatMap(field -> Keys.amongEngines(field, List.of("tp")).get("tp"));
        tpSize = either(entry, "tp_size", nestedTp, field -> field.integer(1, Limits.MAX_WORLD_SIZE), tpSize);

        if (report.isSpoiled(path("tp_size"))) {
            report.spoil("stages." + name); // Without its size, a stage's process and GPUs cannot be judged.
        }

        Optional<Field> nestedFraction = entry.get("runtime")
                .flatMap(field -> inner(field, "resources"))
                .flatMap(field -> inner(field, "total_gpu_memory_fraction"));
        memoryFraction = either(entry, "gpu_memory_fraction", nestedFraction, Field::fraction, memoryFraction);
    }

    Stage toStage() {
        Stage.Builder stage = Stage.builder(name)
                .gpuIds(gpuIds.stream().mapToInt(Integer::intValue).toArray());
        process.ifPresent(stage::process);
        tpSize.ifPresent(stage::tpSize);
        memoryFraction.ifPresent(stage::memoryFraction);
        return stage.build();
    }

    private String path(String key) {
        return "stages." + name + "." + key;
    }

    private static Optional<Field> inner(Field map, String key) {
        return Keys.amongEngines(map, List.of(key)).get(key);
    }

    /** Reads a setting that has a second, nested spelling; if the entry has neither, it stays as it was. */
    private <T> Optional<T> either(
            Keys entry, String key, Optional<Field> nested, Function<Field, Optional<T>> read, Optional<T> before) {
        Optional<T> flat = entry.get(key).flatMap(read);
        if (nested.isEmpty()) {
            return entry.get(key).isPresent() ? flat : before;
        }
        Field field = nested.get();
        Optional<T> value = read.apply(field);
        field.standsFor(path(key));
        if (flat.isPresent() && value.isPresent() && !flat.equals(value)) {
            field.refuse(field.path() + " is " + value.get() + " but " + key + ", which means the same, is "
                    + flat.get() + "; remove one of them");
        }
        return flat.or(() -> value);
    }
}

package dev.muster.internal.deployment;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.topology.Stage;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Warns of engines' settings that change placement but that Muster does not follow. A setting that agrees with the plan
 * draws no warning, so that one file can serve both Muster and its engine.
 */
final class EngineSettings {
    /** The maps in which files keep an engine's arguments or environment, at the top level or in a stage. */
    private static final List<String> BLOCKS = List.of(
            "engine",
            "engine_args",
            "engine_kwargs",
            "server_args",
            "parallel_config",
            "factory",
            "factory_args",
            "server_args_overrides",
            "runtime",
            "sglang_server_args",
            "env",
            "env_defaults");

    /** The top-level keys of SGLang-Omni that Muster does not follow, each with the text of its warning. */
    private static final Map<String, String> PIPELINE_KEYS = Map.of(
            "placement_policy", "it is Python code, and may refuse a placement that this plan allows",
            "gpu_placement", "set gpu in each stage instead",
            "weight_share", "each replica's budget counts in full",
            "mps", "Muster starts no MPS daemon for the processes that share a GPU");

    /** The keys with which engines name a stage's GPU. */
    private static final List<String> DEVICE_KEYS = List.of("gpu_id", "gpu_ids", "device", "devices");

    /** Budgets among the arguments of a stage's factory, and the stage's own key for each. */
    private static final Map<String, String> BUDGET_KEYS = Map.of(
            "gpu_memory_fraction", "gpu_memory_fraction",
            "total_gpu_memory_fraction", "gpu_memory_fraction",
            "process_total_gpu_memory_fraction", "gpu_memory_fraction",
            "total_reserve_bytes", "total_reserve_bytes");

    private record Outcome(Optional<RankMap> mapping, Map<String, Stage> stages) {}

    private record Note(FileLocation location, Function<Outcome, Optional<String>> remedy) {}

    /** The settings found so far. They are kept by path, so that a later file replaces or unsets one. */
    private final Map<String, Note> notes = new LinkedHashMap<>();

    /** Notes the settings at the top level of a file. */
    void readTop(YamlField root) {
        forEachEntry(root, (key, field) -> {
            if (PIPELINE_KEYS.containsKey(key)) {
                boolean off = LayoutKey.isOff(valueOf(field));
                note(
                        field,
                        outcome -> Optional.ofNullable(PIPELINE_KEYS.get(key))
                                .filter(_ -> !off && !outcome.stages().isEmpty()));
            } else if (key.equals("runtime_overrides")) {
                forEachEntry(field, this::readStageBlock);
            }
        });
        readTopBlock(root);
    }

    /** Notes the settings in a stage's entry, whose own {@code tp_size} and {@code parallelism.tp} are followed. */
    void readStage(String stage, YamlField entry) {
        forEachEntry(entry, (key, field) -> {
            if (BLOCKS.contains(key)) {
                readStageBlock(stage, field);
            } else if (key.equals("parallelism")) {
                forEachEntry(field, (axis, size) -> {
                    if (!axis.equals("tp")) {
                        readStageLayout(stage, axis, size);
                    }
                });
            } else if (!key.equals("tp_size")) {
                readStageLayout(stage, key, field);
            }
        });
    }

    /** Reports the settings that disagree with what was planned. */
    void warn(Optional<RankMap> mapping, List<Stage> stages, DeploymentReport report) {
        if (notes.isEmpty()) {
            return;
        }
        Outcome outcome = new Outcome(mapping, stages.stream().collect(toMap(Stage::name, stage -> stage)));
        notes.forEach((path, note) -> note.remedy()
                .apply(outcome)
                .ifPresent(remedy -> report.warn(note.location(), path + " is not followed by this plan; " + remedy)));
    }

    private void readTopBlock(YamlField block) {
        forEachEntry(block, (key, field) -> {
            if (BLOCKS.contains(key)) {
                readTopBlock(field);
            }
            LayoutKey.named(key).ifPresent(layout -> {
                String value = valueOf(field);
                note(field, outcome -> topRemedy(layout, value, outcome));
            });
        });
    }

    private static Optional<String> topRemedy(LayoutKey layout, String value, Outcome outcome) {
        boolean agrees = outcome.mapping()
                .flatMap(map -> layout.axis().map(axis -> agrees(map, axis, value)))
                .orElse(layout.isNeutral(value));
        if (agrees) {
            return Optional.empty();
        }
        if (!outcome.stages().isEmpty()) {
            return Optional.of(stageRemedy(layout));
        }
        String also = layout == LayoutKey.TP ? ", and dense.tp and moe.tp beside it" : "";
        return Optional.of(layout.musterKey().map(key -> "set " + key + also).orElse("Muster has no such setting"));
    }

    /**
     * Returns whether the plan has the size that an engine's setting gives. A size above 1 that the planner only
     * inferred does not count, since it agrees by chance.
     */
    private static boolean agrees(RankMap map, Axis axis, String value) {
        int size = map.size(axis);
        if (size == 1) {
            return value.equals("1") || LayoutKey.isOff(value);
        }
        return !map.isInferred(axis) && (value.equals(String.valueOf(size)) || value.equalsIgnoreCase("true"));
    }

    private void readStageBlock(String stage, YamlField block) {
        forEachEntry(block, (key, field) -> {
            if (BLOCKS.contains(key)) {
                readStageBlock(stage, field);
            } else if (BUDGET_KEYS.containsKey(key)) {
                note(field, _ -> Optional.of("set the stage's own " + BUDGET_KEYS.get(key) + " instead"));
            } else {
                readStageLayout(stage, key, field);
            }
        });
    }

    private static boolean isOn(Stage stage, String device) {
        String ids = stage.gpuIds().stream().map(String::valueOf).collect(joining(","));
        // A device without a number, such as cuda, is whichever the stage is given.
        return device.matches("[a-z]+") || device.replaceAll("cuda:| ", "").equals(ids);
    }

    private void readStageLayout(String stage, String key, YamlField field) {
        if (DEVICE_KEYS.contains(key)) {
            String device = valueOf(field);
            noteUnless(stage, field, own -> isOn(own, device), "set the stage's own gpu instead");
        }
        LayoutKey.named(key).ifPresent(layout -> {
            String value = valueOf(field);
            Predicate<Stage> agrees = layout == LayoutKey.TP
                    ? own -> value.equals(String.valueOf(own.tpSize()))
                    : _ -> layout.isNeutral(value);
            noteUnless(stage, field, agrees, stageRemedy(layout));
        });
    }

    private static String stageRemedy(LayoutKey layout) {
        return switch (layout) {
            case TP -> "set a stage's own tp_size";
            case DP -> "set num_replicas in processes for whole copies of a stage";
            case BASE_GPU, GPU_STEP, GPU_LIST -> "set a stage's own gpu";
            default ->
                "a stage is sharded only by its tp_size"
                        + layout.musterKey()
                                .map(key -> ", and " + key + " is for one model")
                                .orElse("");
        };
    }

    private void noteUnless(String stage, YamlField field, Predicate<Stage> agrees, String remedy) {
        note(
                field,
                outcome -> Optional.ofNullable(outcome.stages().get(stage))
                        .filter(agrees.negate())
                        .map(_ -> remedy));
    }

    private void note(YamlField field, Function<Outcome, Optional<String>> remedy) {
        notes.remove(field.path());
        if (!field.isEmpty()) {
            notes.put(field.path(), new Note(field.location(), remedy));
        }
    }

    /** Returns a scalar's text, or a list's items with commas between them. */
    private static String valueOf(YamlField field) {
        List<YamlField> items = field.isList() ? field.items("a list") : List.of(field);
        return items.stream().map(item -> item.text().orElse("?")).collect(joining(","));
    }

    private static void forEachEntry(YamlField map, BiConsumer<String, YamlField> action) {
        if (map.isMap()) {
            map.entries("a map").forEach(action);
        }
    }
}

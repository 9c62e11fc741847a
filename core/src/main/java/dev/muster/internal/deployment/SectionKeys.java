package dev.muster.internal.deployment;

import dev.muster.mapping.Layer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** The keys of a YAML map that Muster reads. The map's other keys have been checked for typos. */
final class SectionKeys {
    /** For each key that is valid in one place only, that place. Finding the key elsewhere is a mistake. */
    private static final Map<String, String> PLACE_OF_KEY = Map.ofEntries(
            Map.entry("world_size", "cluster"),
            Map.entry("nnodes", "cluster"),
            Map.entry("nprocs_per_node", "cluster"),
            Map.entry("base_gpu_id", "cluster"),
            Map.entry("gpu_id_step", "cluster"),
            Map.entry("sm_count", "gpu"),
            Map.entry("compute_capability", "gpu"),
            Map.entry("sm_group_num", "pdmux"),
            Map.entry("manual_divisions", "pdmux"),
            Map.entry("tp_size", "a stage"),
            Map.entry("gpu_memory_fraction", "a stage"),
            Map.entry("total_gpu_memory_fraction", "a stage's runtime.resources"),
            Map.entry("num_replicas", "an entry of processes"),
            Map.entry("replica_devices", "an entry of processes"),
            Map.entry("fused_stages", "the top level"),
            Map.entry("stage_overrides", "the top level"),
            Map.entry("max_total_gpu_memory_fraction_per_gpu", "placement"),
            Map.entry("require_memory_fraction_for_colocation", "placement"));

    private static final List<String> HOMED =
            PLACE_OF_KEY.keySet().stream().sorted().toList();

    static final List<String> LAYERS =
            Arrays.stream(Layer.values()).map(Layer::key).toList();

    /** Keys of engines that are never reported as typos, because they are common or only look like one. */
    private static final Set<String> ENGINE_KEYS = Set.of(
            "name",
            "config_cls",
            "model_path",
            "factory",
            "factory_args",
            "next",
            "terminal",
            "cpu",
            "processor",
            "dp_size",
            "ep_size",
            "pp_size",
            "cp_size",
            "sp_size",
            "top_size");

    private final YamlField map;
    private final Map<String, YamlField> fields = new LinkedHashMap<>();

    private SectionKeys(YamlField map) {
        this.map = map;
    }

    private SectionKeys(YamlField map, List<String> known, boolean sharedWithEngine) {
        this(map);
        Map<String, YamlField> entries = map.entries("a map with keys such as "
                + String.join(", ", known.subList(0, Math.min(4, known.size()))));
        entries.forEach((key, field) -> {
            if (known.contains(key)) {
                fields.put(key, field.at(field.path()));
            } else if (!isEngineKey(map, key, known, sharedWithEngine)) {
                // A typo is read as the key that was meant, so that one mistake does not cause other errors.
                checkUnknown(map, key, field, known, sharedWithEngine)
                        .filter(meant -> !entries.containsKey(meant) && !field.isLenient())
                        .ifPresent(meant -> fields.put(meant, field.at(map.pathOf(meant))));
            }
        });
    }

    /** Reads one of Muster's own sections, in which any other key is an error. */
    static SectionKeys only(YamlField map, List<String> known) {
        return new SectionKeys(map, known, false);
    }

    /** Reads a map that also holds the engine's keys, which pass unless they are near one of Muster's. */
    static SectionKeys amongEngines(YamlField map, List<String> known) {
        return new SectionKeys(map, known, true);
    }

    /** Returns further keys of the same map as {@linkplain YamlField#lenient() lenient} values, and warns of typos. */
    SectionKeys lenient(List<String> known) {
        SectionKeys further = new SectionKeys(map);
        if (map.isMap()) {
            map.lenient().entries("a map").forEach((key, field) -> {
                if (known.contains(key)) {
                    further.fields.put(key, field.at(field.path()));
                } else if (!fields.containsKey(key)) {
                    Spelling.nearest(key, known, 2)
                            .ifPresent(meant -> field.warn("unknown key " + Spelling.quote(key) + " in " + map.path()
                                    + "; did you mean '" + meant + "'?"));
                }
            });
        }
        return further;
    }

    /** Returns the key's value if the key is there, even if it is null. */
    Optional<YamlField> get(String key) {
        return Optional.ofNullable(fields.get(key));
    }

    /** Returns the value of any key of the map, even one that passed as the engine's. */
    Optional<YamlField> peek(String key) {
        return map.peek(key);
    }

    /** Reads the key's value if the key is there, even if it is null. */
    void read(String key, Consumer<YamlField> reader) {
        get(key).ifPresent(reader);
    }

    /** Returns whether a key passes as the engine's, however near it is to one of Muster's. */
    private static boolean isEngineKey(YamlField map, String key, List<String> known, boolean sharedWithEngine) {
        boolean atTop = map.path().isEmpty();
        if (ENGINE_KEYS.contains(key)) {
            return sharedWithEngine || atTop;
        }
        String name = LayoutKey.normalize(key);
        boolean musters = known.contains(name) || PLACE_OF_KEY.containsKey(name);
        boolean modelsTpSize =
                name.equals("tp_size") && atTop && map.peek("stages").isEmpty();
        return sharedWithEngine && LayoutKey.named(key).isPresent() && (!musters || modelsTpSize);
    }

    /** Reports the key unless it may be the engine's, and returns the known key that it stands for. */
    private static Optional<String> checkUnknown(
            YamlField map, String key, YamlField field, List<String> known, boolean sharedWithEngine) {
        int colon = key.indexOf(':');
        if (colon > 0 && known.contains(key.substring(0, colon))) {
            field.refuse(Spelling.quote(key) + " is read as one key; put a space after its colon");
            return Optional.empty();
        }
        boolean layerAstray = LAYERS.contains(key)
                && field.isMap()
                && (!sharedWithEngine || map.path().isEmpty());
        Optional<String> meant = known.stream()
                .filter(candidate -> key.equals(candidate + "_size"))
                .findFirst()
                .or(() -> layerAstray || PLACE_OF_KEY.containsKey(key)
                        ? Optional.empty()
                        : Spelling.nearest(key, known, 2));
        Optional<String> remedy = layerAstray
                ? Optional.of("it belongs in parallelism")
                : meant.map(near -> "did you mean '" + near + "'?").or(() -> elsewhere(key));
        if (remedy.isPresent() || !sharedWithEngine) {
            field.refuse("unknown key " + Spelling.quote(key) + (map.path().isEmpty() ? "" : " in " + map.path()) + "; "
                    + remedy.orElse("the keys here are " + String.join(", ", known)));
        }
        return meant;
    }

    private static Optional<String> elsewhere(String key) {
        return Spelling.nearest(key, HOMED, 1)
                .map(meant -> meant.equals(key)
                        ? "it belongs in " + PLACE_OF_KEY.get(meant)
                        : "did you mean '" + meant + "', which belongs in " + PLACE_OF_KEY.get(meant) + "?");
    }
}

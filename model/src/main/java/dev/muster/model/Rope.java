package dev.muster.model;

import dev.muster.model.internal.family.ModelConfig;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * A model's rotary position embedding, whether its configuration has {@code rope_scaling} or {@code rope_parameters}.
 * Where sliding layers have one of their own, this is that of the others. Immutable.
 */
public final class Rope {
    private static final double DEFAULT_THETA = 10_000;
    private static final List<String> SIZES =
            List.of("factor", "partial_rotary_factor", "original_max_position_embeddings");

    private final String type;
    private final double theta;
    private final Map<String, Double> parameters;

    Rope(ModelConfig config) {
        Optional<ModelConfig> section = config.section(config.spelling("rope_scaling", "rope_parameters"))
                .map(all -> all.section("full_attention").orElse(all));
        type = section.flatMap(rope -> rope.optionalText(rope.spelling("rope_type", "type")))
                .orElse("default");
        ModelConfig holder = section.filter(rope -> rope.has("rope_theta")).orElse(config);
        theta = holder.has("rope_theta") ? holder.positive("rope_theta") : DEFAULT_THETA;
        Map<String, Double> numbers =
                new HashMap<>(section.map(ModelConfig::numbers).orElse(Map.of()));
        for (String key : List.of("partial_rotary_factor", "original_max_position_embeddings")) {
            if (config.has(key)) {
                numbers.putIfAbsent(key, config.positive(key));
            }
        }
        section.ifPresent(rope -> SIZES.stream().filter(rope::has).forEach(rope::positive));
        numbers.put("rope_theta", theta);
        parameters = Map.copyOf(numbers);
    }

    /** Returns the kind of scaling, such as {@code llama3} or {@code yarn}, or {@code default} for none. */
    public String type() {
        return type;
    }

    /** Returns the base of the frequencies. */
    public double theta() {
        return theta;
    }

    /** Returns a number by its key in the configuration, such as {@code factor} or {@code partial_rotary_factor}. */
    public OptionalDouble parameter(String key) {
        Double value = parameters.get(key);
        return value == null ? OptionalDouble.empty() : OptionalDouble.of(value);
    }

    @Override
    public String toString() {
        return "Rope[" + type + ", theta=" + theta + "]";
    }
}

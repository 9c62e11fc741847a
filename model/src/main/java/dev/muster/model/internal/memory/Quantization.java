package dev.muster.model.internal.memory;

import static dev.muster.model.internal.memory.WeightFormat.ALL;

import dev.muster.model.ModelPart;
import dev.muster.model.internal.family.ModelConfig;
import dev.muster.model.internal.memory.WeightFormat.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** A checkpoint's {@code quantization_config}: which linear layers are quantised, and in which format. */
final class Quantization {
    /** A format, and the modules that have it, by name and part. */
    private record Rule(WeightFormat format, BiPredicate<String, ModelPart> modules) {}

    static final Quantization NONE = new Quantization(List.of(), List.of());

    /** What an engine does when it is told to quantise an unquantised checkpoint to FP8. */
    static final Quantization FP8_ON_LOAD = new Quantization(List.of(inLayers(WeightFormat.FP8_PER_TENSOR)), List.of());

    private static final int MAX_GROUPS = 16;

    private final List<Rule> rules;
    private final List<ModuleNames> exclusions;

    private Quantization(List<Rule> rules, List<ModuleNames> exclusions) {
        this.rules = rules;
        this.exclusions = exclusions;
    }

    /** Reads the section. What Muster does not know is refused, since a guess at its size could be far off. */
    static Quantization read(ModelConfig section) {
        List<Rule> rules = switch (section.text("quant_method").toLowerCase(Locale.ROOT)) {
            case "fp8" ->
                List.of(inLayers(
                        section.has("weight_block_size")
                                ? blocks(section, "weight_block_size", Kind.FP8, 8)
                                : WeightFormat.FP8_PER_TENSOR));
            case "fbgemm_fp8" -> List.of(inLayers(new WeightFormat(Kind.FP8, 8, 1, ALL, 32)));
            case "mxfp4" -> List.of(new Rule(WeightFormat.MXFP4, (_, part) -> part == ModelPart.EXPERTS));
            case "awq", "gptq" -> List.of(groupwise(section));
            case "compressed-tensors" -> compressedTensors(section);
            default -> throw section.unknown("quant_method", "awq, compressed-tensors, fbgemm_fp8, fp8, gptq, mxfp4");
        };
        return new Quantization(
                rules,
                Stream.of("modules_to_not_convert", "ignored_layers", "ignore")
                        .map(key -> new ModuleNames(section, key))
                        .toList());
    }

    /** Returns the format of a linear layer, unless it is left unquantised. */
    Optional<WeightFormat> format(String module, ModelPart part) {
        for (Rule rule : rules) {
            if (rule.modules().test(module, part)) {
                boolean excluded = exclusions.stream().anyMatch(names -> names.includes(module));
                return excluded ? Optional.empty() : Optional.of(rule.format());
            }
        }
        return Optional.empty();
    }

    private static Rule inLayers(WeightFormat format) {
        return new Rule(format, (_, part) -> isInLayer(part));
    }

    private static boolean isInLayer(ModelPart part) {
        return part == ModelPart.ATTENTION || part == ModelPart.DENSE || part == ModelPart.EXPERTS;
    }

    /** Reads AWQ or GPTQ, whose groups of a row each have a 16-bit scale and a zero point. */
    private static Rule groupwise(ModelConfig section) {
        if (section.section("dynamic")
                        .filter(overrides -> !overrides.keys().isEmpty())
                        .isPresent()
                || section.has("modules_in_block_to_quantize")) {
            throw section.error(
                    section.spelling("dynamic", "modules_in_block_to_quantize"),
                    "chooses formats module by module, in a way that is unknown to Muster");
        }
        int bits = section.integer(section.spelling("bits", "w_bit"), 2, 8);
        int group = groupSize(section, section.spelling("group_size", "q_group_size"));
        Kind kind = section.flag("desc_act") ? Kind.ACT_ORDER : Kind.WEIGHT_ONLY;
        boolean head = section.flag("lm_head");
        return new Rule(
                new WeightFormat(kind, bits, 1, group, 16 + bits),
                (_, part) -> isInLayer(part) || (head && part == ModelPart.HEAD));
    }

    private static List<Rule> compressedTensors(ModelConfig section) {
        section.section("sparsity_config")
                .filter(sparsity ->
                        !sparsity.optionalText("format").orElse("dense").equals("dense"))
                .ifPresent(sparsity -> {
                    throw sparsity.unknown("format", "dense");
                });
        List<Rule> rules = new ArrayList<>();
        if (!section.has("config_groups") && section.has("kv_cache_scheme")) {
            return rules;
        }
        ModelConfig groups = section.requiredSection("config_groups");
        if (groups.keys().size() > MAX_GROUPS) {
            throw section.error("config_groups", "may have at most " + MAX_GROUPS + " groups");
        }
        for (String name : groups.keys()) {
            ModelConfig group = groups.requiredSection(name);
            WeightFormat format = compressedFormat(group.requiredSection("weights"), group.has("input_activations"));
            // A group that names its modules goes before one for every linear layer.
            rules.addFirst(named(format, new ModuleNames(group, "targets")));
            if (!group.has("targets") || group.texts("targets").contains("Linear")) {
                rules.addLast(inLayers(format));
            }
        }
        return rules;
    }

    private static Rule named(WeightFormat format, ModuleNames targets) {
        return new Rule(format, (module, _) -> targets.includes(module));
    }

    private static WeightFormat compressedFormat(ModelConfig weights, boolean quantizedInputs) {
        int bits = weights.integer("num_bits", 2, 8);
        boolean floating = switch (weights.optionalText("type").orElse("int")) {
            case "float" -> true;
            case "int" -> false;
            default -> throw weights.unknown("type", "float, int");
        };
        Kind kind = !quantizedInputs || bits < 8 ? Kind.WEIGHT_ONLY : floating ? Kind.FP8 : Kind.INT8;
        // The groups of 4-bit floats have an 8-bit scale.
        int groupScaleBits = floating && bits == 4 ? 8 : 16;
        int zeroPointBits = weights.has("symmetric") && !weights.flag("symmetric") ? bits : 0;
        return switch (weights.text("strategy")) {
            case "tensor" -> new WeightFormat(kind, bits, ALL, ALL, 32);
            case "channel" -> new WeightFormat(kind, bits, 1, ALL, 32);
            case "group", "tensor_group" ->
                new WeightFormat(
                        weights.is("actorder", "group") ? Kind.ACT_ORDER : kind,
                        bits,
                        1,
                        groupSize(weights, "group_size"),
                        groupScaleBits + zeroPointBits);
            case "block" -> blocks(weights, "block_structure", kind, bits);
            default -> throw weights.unknown("strategy", "block, channel, group, tensor, tensor_group");
        };
    }

    private static WeightFormat blocks(ModelConfig section, String key, Kind kind, int bits) {
        List<Integer> block = section.integers(key, 1, 1 << 16);
        if (block.size() != 2) {
            throw section.error(key, "must be two sizes, such as [128, 128], but has " + block.size());
        }
        return new WeightFormat(kind, bits, block.get(0), block.get(1), 32);
    }

    /** Returns the columns in a group, for which -1 stands for the whole row. */
    private static int groupSize(ModelConfig section, String key) {
        return section.integer(key, -1, Integer.MAX_VALUE) == -1 ? ALL : section.size(key);
    }
}

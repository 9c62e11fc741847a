package dev.muster.model.internal.family;

import static dev.muster.model.internal.family.Dimension.whole;

import dev.muster.model.ModelPart;
import java.util.List;

/** The tensors of Gemma 3's vision encoder, which is SigLIP without its pooling head, and of its projector. */
final class VisionEncoder {
    private static final String DEFAULTS = """
            {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12,
             "num_channels": 3, "image_size": 224, "patch_size": 16}""";
    private static final String PREFIX = "vision_tower.vision_model.";
    private static final int MAX_PIXELS = 1 << 14;

    private VisionEncoder() {}

    static List<TensorSpec> gemma3(ModelConfig section, ModelSizes text) {
        ModelConfig config = section.withDefaults(DEFAULTS);
        Dimension hidden = whole(config.size("hidden_size"));
        int headCount = config.size("num_attention_heads");
        if (hidden.size() % headCount != 0) {
            throw config.error(
                    "num_attention_heads", "is " + headCount + ", which does not divide hidden_size=" + hidden.size());
        }
        Dimension heads = new Dimension(Split.VISION_HEADS, headCount, hidden.size() / headCount);
        Dimension columns = new Dimension(Split.VISION_COLUMNS, config.size("intermediate_size"), 1);
        int image = config.integer("image_size", 1, MAX_PIXELS);
        int patch = config.integer("patch_size", 1, image);
        Dimension pixels = whole(Math.multiplyExact(config.size("num_channels"), patch * patch));

        TensorSpecs tensors = new TensorSpecs(ModelPart.VISION)
                .table(PREFIX + "embeddings.patch_embedding", hidden, pixels)
                .vector(PREFIX + "embeddings.patch_embedding.bias", hidden)
                .table(PREFIX + "embeddings.position_embedding", whole((image / patch) * (image / patch)), hidden);
        int layers = config.integer("num_hidden_layers", 1, ModelSizes.MAX_LAYERS);
        for (int n = 0; n < layers; n++) {
            String layer = PREFIX + "encoder.layers." + n + ".";
            layerNorm(tensors, layer + "layer_norm1", hidden);
            layerNorm(tensors, layer + "layer_norm2", hidden);
            tensors.linear(layer + "self_attn.q_proj", heads, hidden, true)
                    .linear(layer + "self_attn.k_proj", heads, hidden, true)
                    .linear(layer + "self_attn.v_proj", heads, hidden, true)
                    .linear(layer + "self_attn.out_proj", hidden, heads, true)
                    .linear(layer + "mlp.fc1", columns, hidden, true)
                    .linear(layer + "mlp.fc2", hidden, columns, true);
        }
        layerNorm(tensors, PREFIX + "post_layernorm", hidden);
        return tensors.norm("multi_modal_projector.mm_soft_emb_norm", hidden.size())
                .table("multi_modal_projector.mm_input_projection", hidden, text.hiddenSide())
                .build();
    }

    private static void layerNorm(TensorSpecs tensors, String module, Dimension hidden) {
        tensors.vector(module + ".weight", hidden).vector(module + ".bias", hidden);
    }
}

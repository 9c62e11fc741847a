package dev.muster.model.internal.memory;

import dev.muster.model.Engine;
import dev.muster.model.Precision;
import dev.muster.model.Rope;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.ModelConfig;

/** What an engine allocates on each rank while it loads a model, and so reports as part of the weights. */
public final class LoadBuffers {
    /** The workspace that vLLM allocates when it looks for an MLA kernel. */
    private static final long MLA_WORKSPACE = 128 * ByteSizes.MIB;

    private LoadBuffers() {}

    /** Returns the size of the tables of RoPE's sines and cosines, and of any workspace. */
    public static long bytes(Architecture model, Rope rope, int maxPositions, Precision dtype, Engine engine) {
        ModelConfig config = model.config();
        double factor = rope.parameter("factor").orElse(1);
        double original = rope.parameter("original_max_position_embeddings").orElse(maxPositions);
        double positions = switch (rope.type()) {
            case "linear", "dynamic" -> maxPositions * factor;
            case "yarn" -> original * factor;
            case "longrope" -> original + maxPositions;
            default -> maxPositions;
        };
        if (config.has("rope_local_base_freq")) {
            positions += maxPositions; // Sliding layers have a table of their own.
        }
        double width = model.hasLatentAttention()
                ? config.size("qk_rope_head_dim")
                : model.sizes().headSize()
                        * rope.parameter("partial_rotary_factor").orElse(1);
        long workspace = engine == Engine.VLLM && model.hasLatentAttention() ? MLA_WORKSPACE : 0;
        return (long) Math.min(positions * width * dtype.bytes(), Long.MAX_VALUE / 4.0) + workspace;
    }
}

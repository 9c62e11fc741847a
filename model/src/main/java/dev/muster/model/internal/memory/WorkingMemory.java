package dev.muster.model.internal.memory;

import static dev.muster.model.internal.memory.ByteSizes.GIB;
import static dev.muster.model.internal.memory.ByteSizes.MIB;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.Precision;
import dev.muster.model.Range;
import dev.muster.model.internal.family.Architecture;
import dev.muster.model.internal.family.AttentionSpec.KvCache;
import dev.muster.model.internal.family.DecoderLayer;
import dev.muster.model.internal.family.FeedForward.Experts;
import dev.muster.model.internal.family.Split;
import dev.muster.partition.Gpu;
import java.util.List;
import java.util.stream.Stream;

/**
 * What an engine needs on a rank besides weights and KV cache. The terms are the allocations of vLLM's profiling run.
 * The constants marked as fitted come from its logs, version 0.19 on H100; {@code docs/memory.md} has their errors.
 */
public final class WorkingMemory {
    /** Fitted: what the sampler holds for each logit, which is about three copies in fp32 and one in 16 bits. */
    private static final int BYTES_PER_LOGIT = 14;

    /** The same where top-k and top-p sort the logits, as vLLM did before 0.17; fitted to logs of gpt-oss. */
    private static final int BYTES_PER_SORTED_LOGIT = 38;

    /** Fitted: the hidden states of a batch that are alive at once in a layer. */
    private static final int HIDDEN_STATES = 5;

    /** Fitted: workspaces whose size does not depend on the model. */
    private static final long WORKSPACE = 128 * MIB;

    /** Fitted: what CUDA's libraries take outside PyTorch, on a rank alone and on one that calls collectives. */
    private static final long RUNTIME_ALONE = 256 * MIB;

    private static final long RUNTIME_WITH_NCCL = 2150 * MIB;

    /** The cached tokens that vLLM expands at a time, from MLA's latent into keys and values. */
    private static final long LATENT_CHUNK_TOKENS = 65_536;

    private final long activationBytes;
    private final long runtimeBytes;
    private final long logits;
    private final long passTokens;

    /** Estimates for a rank that holds the layers {@code stage} and decodes this many sequences at once. */
    public WorkingMemory(WeightSizes weights, RankMap map, int rank, Range stage, Gpu gpu, Precision dtype, int batch) {
        Architecture model = weights.architecture();
        List<DecoderLayer> layers = model.layers().subList(stage.start(), stage.end());
        // vLLM's defaults for max_num_seqs and max_num_batched_tokens, which are larger on H100 and later.
        boolean large = gpu.major() >= 9 && gpu.memoryBytes().orElseThrow() >= 70 * GIB;
        long sequences = Math.max(batch, large ? 1024 : 256);
        long tokens = Math.max(batch, large ? 8192 : 2048);
        passTokens = tokens;
        long hiddenStates = tokens * model.sizes().hidden() * dtype.bytes();

        long expertLayers = layers.stream()
                .filter(layer -> layer.feedForward().experts().isPresent())
                .count();
        boolean routes = expertLayers > 0;

        // An MLP holds the outputs of its gate and up projections, their product, and perhaps a quantised copy of it.
        boolean quantizesInputs = weights.formats().stream().anyMatch(WeightFormat::quantizesInputs);
        long mlp = tokens
                * widestMlp(model, map, rank, expertLayers < layers.size(), routes)
                * (3 * dtype.bytes() + (quantizesInputs ? 1 : 0));
        long expandedLatents = LATENT_CHUNK_TOKENS * widestExpansion(model, layers, map, rank) * dtype.bytes();
        long forward = HIDDEN_STATES * hiddenStates + Math.max(mlp, expandedLatents);

        // Every rank of the last stage gathers all logits and samples from them.
        logits =
                stage.end() == model.layers().size() ? sequences * model.sizes().vocabulary() : 0;
        long sampling = hiddenStates + logits * BYTES_PER_LOGIT;

        long experts = routes ? tokens * expertWorkspace(model, map, rank) * dtype.bytes() : 0;
        activationBytes = WORKSPACE + experts + Math.max(forward, sampling);

        boolean communicates =
                Stream.of(Axis.ATTENTION_TP, Axis.ATTENTION_CP, Axis.DENSE_TP).anyMatch(axis -> map.size(axis) > 1)
                        || (model.experts().isPresent() && map.size(Axis.MOE_TP_EP) > 1);
        runtimeBytes = communicates ? RUNTIME_WITH_NCCL : RUNTIME_ALONE;
    }

    /** Returns the peak of a forward pass or of sampling. */
    public long activationBytes() {
        return activationBytes;
    }

    /** Returns the most tokens in one forward pass. */
    public long passTokens() {
        return passTokens;
    }

    /** Returns what CUDA's libraries and NCCL take. */
    public long runtimeBytes() {
        return runtimeBytes;
    }

    /** Returns how much more a sampler takes that sorts the logits. */
    public long sortingBytes() {
        return logits * (BYTES_PER_SORTED_LOGIT - BYTES_PER_LOGIT);
    }

    /** Returns the rank's most columns of a dense MLP or of a shared expert. */
    private static int widestMlp(Architecture model, RankMap map, int rank, boolean dense, boolean routed) {
        int mlp = dense
                ? Split.MLP_COLUMNS
                        .share(model.units(Split.MLP_COLUMNS), map, rank)
                        .size()
                : 0;
        int shared = routed
                ? Split.SHARED_COLUMNS
                        .share(model.units(Split.SHARED_COLUMNS), map, rank)
                        .size()
                : 0;
        return Math.max(mlp, shared);
    }

    private static long widestExpansion(Architecture model, List<DecoderLayer> layers, RankMap map, int rank) {
        long heads =
                Split.QUERY_HEADS.share(model.sizes().queryHeads(), map, rank).size();
        return layers.getFirst().attention().cache() instanceof KvCache cache ? heads * cache.expandedSize() : 0;
    }

    /** Returns the elements for each token in the two buffers that the expert kernels alternate between. */
    private static long expertWorkspace(Architecture model, RankMap map, int rank) {
        Experts experts = model.experts().orElseThrow();
        long columns = Split.EXPERT_COLUMNS
                .share(model.units(Split.EXPERT_COLUMNS), map, rank)
                .size();
        long hidden = model.sizes().hidden();
        return experts.perToken() * (Math.max(columns, hidden) + Math.max(2 * columns, hidden));
    }
}

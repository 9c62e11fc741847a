package dev.muster.model;

import dev.muster.model.internal.memory.CacheSizes;
import dev.muster.model.internal.memory.WeightSizes.Amount;
import dev.muster.model.internal.memory.WorkingMemory;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The estimated memory of one rank, in bytes. Immutable.
 *
 * @see MemoryEstimate#rank
 */
public final class RankMemory {
    private final int rank;
    private final Share share;
    private final Map<ModelPart, Amount> weights;
    private final long bufferBytes;
    private final long weightBytes;
    private final CacheSizes cache;
    private final Optional<WorkingMemory> working;
    private final ServingOptions options;
    private final int sequences;

    RankMemory(
            int rank,
            Share share,
            Map<ModelPart, Amount> weights,
            long bufferBytes,
            CacheSizes cache,
            Optional<WorkingMemory> working,
            ServingOptions options,
            int sequences) {
        this.rank = rank;
        this.share = share;
        this.weights = weights;
        this.bufferBytes = bufferBytes;
        this.cache = cache;
        this.working = working;
        this.options = options;
        this.sequences = sequences;
        weightBytes =
                bufferBytes + weights.values().stream().mapToLong(Amount::bytes).sum();
    }

    /** Returns the rank in the world. */
    public int rank() {
        return rank;
    }

    /** Returns the rank's part of the model. */
    public Share share() {
        return share;
    }

    /** Returns what an engine reports once it has loaded the rank's weights: all parts, and {@link #bufferBytes()}. */
    public long weightBytes() {
        return weightBytes;
    }

    /** Returns the size of the rank's tensors of one part, with their scales and padding. */
    public long weightBytes(ModelPart part) {
        return weights.getOrDefault(part, Amount.NONE).bytes();
    }

    /** Returns the number of parameters in the rank's tensors of one part. */
    public long parameters(ModelPart part) {
        return weights.getOrDefault(part, Amount.NONE).parameters();
    }

    /** Returns the size of RoPE's tables and of workspaces that are allocated with the weights; 0 without a GPU. */
    public long bufferBytes() {
        return bufferBytes;
    }

    /**
     * Returns what each token of a sequence adds to the rank's KV cache while it is within every sliding window. Where
     * dcp or cp deal tokens to several ranks, this is the average.
     */
    public long kvBytesPerToken() {
        return cache.bytesPerToken();
    }

    /**
     * Returns what the rank keeps of one sequence, which is also what a decode step reads of it. Sliding layers keep
     * only their window, and linear attention a state of fixed size.
     */
    public long sequenceBytes(int context) {
        return cache.sequenceBytes(context);
    }

    /**
     * Returns the pool without which the engine does not start at this context limit. That is one sequence, for which
     * vLLM counts a forward pass beyond each sliding window, and its padding layers.
     */
    public long startupBytes(int context) {
        return working.filter(_ -> isVllm())
                .map(memory -> cache.startupBytes(context, memory.passTokens()))
                .orElseGet(() -> sequenceBytes(context));
    }

    /** Returns the rank's floating-point operations for one new token to attend to a sequence, projections aside. */
    public long attentionFlops(int context) {
        return cache.flops(context);
    }

    /** Returns the peak size of the activations; 0 without a GPU. */
    public long activationBytes() {
        return working.map(WorkingMemory::activationBytes).orElse(0L);
    }

    /** Returns what CUDA's libraries and NCCL take; 0 without a GPU. */
    public long runtimeBytes() {
        return working.map(WorkingMemory::runtimeBytes).orElse(0L);
    }

    /**
     * Returns what is left for sequences, if the GPU is known. It is negative if the rest does not fit. vLLM takes
     * activations from its fraction of the memory; other engines take them from the remainder, as far as that goes.
     */
    public OptionalLong kvPoolBytes() {
        if (options.gpu().isEmpty()) {
            return OptionalLong.empty();
        }
        return OptionalLong.of(budgetBytes() - weightBytes() - runtimeBytes() - budgetedActivationBytes());
    }

    /**
     * Returns the tokens that the pool holds in every layer beside the batch's recurrent state, as an engine reports
     * it. It is empty without a GPU, and on a rank that has only linear attention.
     */
    public OptionalLong kvTokens() {
        long perToken = isVllm() ? cache.paddedBytesPerToken() : cache.bytesPerToken();
        if (options.gpu().isEmpty() || perToken == 0) {
            return OptionalLong.empty();
        }
        double pool = kvPoolBytes().orElseThrow() - (double) sequences * cache.stateBytes();
        return OptionalLong.of(Math.max(0, (long) pool / perToken));
    }

    @Override
    public String toString() {
        return "RankMemory[rank " + rank + ", " + weightBytes() + " bytes of weights]";
    }

    /** Returns the engine's fraction of the GPU's memory. */
    long budgetBytes() {
        return (long) (totalBytes() * options.memoryFraction());
    }

    long totalBytes() {
        return options.gpu().orElseThrow().memoryBytes().orElseThrow();
    }

    /** Returns the part of the activations that comes out of {@link #budgetBytes()}. */
    long budgetedActivationBytes() {
        return isVllm() ? activationBytes() : Math.max(0, activationBytes() - (totalBytes() - budgetBytes()));
    }

    /** Returns how much more the sampler of vLLM's earlier versions takes; 0 for another engine. */
    long sortingBytes() {
        return working.filter(_ -> isVllm()).map(WorkingMemory::sortingBytes).orElse(0L);
    }

    private boolean isVllm() {
        return options.engine().orElse(Engine.VLLM) == Engine.VLLM;
    }
}

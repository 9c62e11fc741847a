package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.model.Checkpoint;
import dev.muster.model.LoadedTensor;
import dev.muster.model.Model;
import dev.muster.model.Share;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Makes the layers of a rank's share from a checkpoint. The weights stay as they were loaded, and are converted a row at
 * a time. Which biases and norms a layer has is told by the share's tensors.
 */
final class CheckpointLayers {
    private static final String EMBEDDING = "model.embed_tokens.weight";
    private static final String HEAD = "lm_head.weight";

    private final Model model;
    private final Share share;
    private final Checkpoint checkpoint;
    private final Rotary rotary;

    /** Joins a layer's gate and this rank's experts into a feed-forward layer. */
    interface ExpertLayers {
        ShardedLayer of(int layer, SoftmaxGate gate, List<ShardedMlp> experts);
    }

    CheckpointLayers(Model model, Share share, Checkpoint checkpoint) {
        this.model = model;
        this.share = share;
        this.checkpoint = checkpoint;
        rotary = new Rotary(model.rope(), model.headSize());
    }

    LoadedTensor embedding() {
        return load(EMBEDDING);
    }

    /** Returns the final norm and the head, which give the logits of this rank's tokens. */
    UnaryOperator<Matrix> head() {
        UnaryOperator<Matrix> norm = norm("model.norm");
        LoadedTensor head = load(model.tiedEmbeddings() ? EMBEDDING : HEAD);
        return rows -> product(norm.apply(rows), head);
    }

    ShardedLayer attention(int layer, Function<AttentionHeads, KvCache> caches) {
        String prefix = prefix(layer) + "self_attn.";
        AttentionHeads heads =
                new AttentionHeads(model.queryHeads(), model.kvHeads(), model.headSize(), model.slidingWindow(layer));
        return new ShardedAttention(
                        rotated(prefix + "q"),
                        rotated(prefix + "k"),
                        linear(prefix + "v_proj"),
                        linear(prefix + "o_proj"),
                        caches.apply(heads))
                .after(norm(prefix(layer) + "input_layernorm"));
    }

    private ShardedLayer rotated(String name) {
        UnaryOperator<Matrix> projection = linear(name + "_proj");
        UnaryOperator<Matrix> norm = has(name + "_norm") ? norm(name + "_norm") : UnaryOperator.identity();
        return (step, rows) -> rotary.apply(step, norm.apply(projection.apply(rows)));
    }

    ShardedLayer feedForward(int layer, ExpertLayers expertLayers) {
        ShardedLayer feedForward = model.hasExperts(layer) ? experts(layer, expertLayers) : mlp(prefix(layer) + "mlp.");
        return feedForward.after(norm(prefix(layer) + "post_attention_layernorm"));
    }

    private ShardedLayer experts(int layer, ExpertLayers expertLayers) {
        String prefix = prefix(layer) + (has(prefix(layer) + "mlp.gate") ? "mlp." : "block_sparse_moe.");
        SoftmaxGate gate =
                new SoftmaxGate(linear(prefix + "gate"), model.expertsPerToken(), model.normalizesExpertWeights());
        List<ShardedMlp> experts = IntStream.range(
                        share.experts().start(), share.experts().end())
                .mapToObj(expert -> mlp(prefix + "experts." + expert + "."))
                .toList();
        return expertLayers.of(layer, gate, experts);
    }

    private ShardedMlp mlp(String prefix) {
        return has(prefix + "w1")
                ? ShardedMlp.gated(linear(prefix + "w1"), linear(prefix + "w3"), linear(prefix + "w2"))
                : ShardedMlp.gated(
                        linear(prefix + "gate_proj"), linear(prefix + "up_proj"), linear(prefix + "down_proj"));
    }

    private UnaryOperator<Matrix> norm(String name) {
        float[] weight = load(name + ".weight").toFloats();
        return rows -> rows.normed(weight.length, model.normEpsilon()).scaledBy(weight);
    }

    /** Of the ranks that divide a projection's inputs, the first alone adds its bias. */
    private UnaryOperator<Matrix> linear(String name) {
        LoadedTensor weight = load(name + ".weight");
        if (share.tensor(name + ".bias").isEmpty() || weight.slice().columns().start() > 0) {
            return rows -> product(rows, weight);
        }
        float[] bias = load(name + ".bias").toFloats();
        return rows -> product(rows, weight).shiftedBy(bias);
    }

    private static Matrix product(Matrix rows, LoadedTensor weight) {
        Matrix result = new Matrix(rows.rows, weight.slice().rows().size());
        float[] weights = new float[rows.columns];
        for (int output = 0; rows.rows > 0 && output < result.columns; output++) {
            weight.readRow(output, weights, 0);
            for (int row = 0; row < rows.rows; row++) {
                result.set(row, output, rows.dot(row, weights));
            }
        }
        return result;
    }

    private boolean has(String module) {
        return share.tensor(module + ".weight").isPresent();
    }

    private LoadedTensor load(String name) {
        return checkpoint.load(share.tensor(name).orElseThrow());
    }

    private static String prefix(int layer) {
        return "model.layers." + layer + ".";
    }
}

package dev.muster.examples.jlama;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.tjake.jlama.math.VectorMath;
import com.github.tjake.jlama.model.DistributedContext;
import com.github.tjake.jlama.model.RMSNorm;
import com.github.tjake.jlama.model.functions.EmbedInput;
import com.github.tjake.jlama.model.llama.LlamaConfig;
import com.github.tjake.jlama.model.llama.LlamaModel;
import com.github.tjake.jlama.safetensors.Config;
import com.github.tjake.jlama.safetensors.DType;
import com.github.tjake.jlama.safetensors.WeightLoader;
import com.github.tjake.jlama.tensor.AbstractTensor;
import com.github.tjake.jlama.tensor.KvBufferCache;
import com.github.tjake.jlama.tensor.operations.TensorOperationsProvider;
import com.github.tjake.jlama.util.JsonSupport;
import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.model.Checkpoint;
import dev.muster.model.Model;
import dev.muster.model.ShardedVocabulary;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part of a Llama. Jlama computes its layers, and Muster joins the ranks: an all-reduce after each attention and
 * MLP, a send between pp stages, and the choice of a token from a vocabulary that is split like the layers.
 */
@SuppressWarnings("rawtypes") // Jlama's API has them.
public final class ShardedLlama {
    /** Jlama computes the rotations of all positions in advance, which for a long context takes seconds. */
    private static final int MOST_POSITIONS = 8192;

    private static final int WIDEST_VECTOR_LANES = 16;
    private static final String EMBEDDING = "model.embed_tokens.weight";

    private final Communicator tp;
    private final Communicator pp;
    private final ShardedVocabulary vocabulary;
    private final Layers layers;
    private final int hiddenSize;
    private final @Nullable AbstractTensor embedding;
    private final @Nullable Head head;
    private int reductions;

    /** Jlama's model without its embedding, which it would load whole on every rank. */
    private static final class Layers extends LlamaModel {
        @SuppressWarnings("NullAway") // The layers use no tokenizer.
        Layers(Config config, WeightLoader weights) {
            super(InferenceType.FORWARD_PASS, config, weights, null, DType.F32, DType.F32, Optional.empty());
        }

        @Override
        protected EmbedInput loadInputWeights() {
            return (_, _) -> {
                throw new UnsupportedOperationException("the embedding is split over the ranks");
            };
        }
    }

    private record Head(RMSNorm norm, AbstractTensor rows) {}

    /** Loads this rank's share. The rank has joined with a plan from {@link JlamaLimits}. */
    public ShardedLlama(Rank rank, Path folder) throws IOException {
        Model model = Model.read(folder);
        // The groups form first, so that Muster warms its calls up while the weights load.
        tp = rank.group(Axis.ATTENTION_TP);
        pp = rank.group(Axis.PP);
        vocabulary = ShardedVocabulary.of(tp, model.vocabularySize());
        hiddenSize = model.hiddenSize();
        try (Checkpoint checkpoint = Checkpoint.open(folder)) {
            ShareWeights weights = new ShareWeights(checkpoint, model.share(rank));
            layers = new Layers(config(folder, model), weights);
            embedding = pp.rank() == 0 ? weights.load(EMBEDDING) : null;
            if (pp.rank() == pp.size() - 1) {
                AbstractTensor rows = !model.tiedEmbeddings()
                        ? weights.load("lm_head.weight")
                        : embedding != null ? embedding : weights.load(EMBEDDING);
                head = new Head(new RMSNorm(layers, weights.load("model.norm.weight")), rows);
            } else {
                head = null;
            }
        }
    }

    private Config config(Path folder, Model model) throws IOException {
        ObjectMapper json = JsonSupport.om;
        ObjectNode keys =
                (ObjectNode) json.readTree(folder.resolve("config.json").toFile());
        int columns = Math.ceilDiv(keys.path("intermediate_size").asInt(), tp.size());
        keys.put("intermediate_size", tp.size() * Math.ceilDiv(columns, WIDEST_VECTOR_LANES) * WIDEST_VECTOR_LANES)
                .put("num_key_value_heads", model.kvHeads())
                .put("rope_theta", model.rope().theta())
                .put("max_position_embeddings", Math.min(model.maxPositions(), MOST_POSITIONS));
        Config config = json.treeToValue(keys, LlamaConfig.class);
        config.setDistributedContext(DistributedContext.builder(config)
                .setModelShard(tp.rank())
                .setNumModelShards(tp.size())
                .setLayerShard(pp.rank())
                .setNumLayerShards(pp.size())
                .build());
        return config;
    }

    /** Returns Jlama's description of the model. */
    public Config config() {
        return layers.getConfig();
    }

    /** Returns the most tokens of a prompt and its answer. Jlama looks up a head's rotations at a later position. */
    public int mostTokens() {
        return config().contextLength - 2 * config().numberOfKeyValueHeads;
    }

    /** Gives each greedy token that follows a prompt to {@code more}, until that declines. All ranks call it alike. */
    public void generate(int[] prompt, IntPredicate more) {
        try (KvBufferCache cache = new KvBufferCache(layers);
                KvBufferCache.KvBuffer sequence = cache.getEphemeralKvBuffer()) {
            int next = step(prompt, 0, sequence);
            for (int position = prompt.length; more.test(next) && position < mostTokens(); position++) {
                next = step(new int[] {next}, position, sequence);
            }
        }
    }

    /** Runs tokens through this rank's layers, and returns the token that the model puts after them. */
    private int step(int[] tokens, int position, KvBufferCache.KvBuffer sequence) {
        AbstractTensor input = layers.makeDenseTensor(tokens.length, hiddenSize);
        if (embedding != null) {
            MemorySegment rows = embedding.getMemorySegment();
            tp.label("embedding");
            float[] hidden = vocabulary.embed(
                    tokens,
                    hiddenSize,
                    (row, into, at) -> MemorySegment.copy(
                            rows, ValueLayout.JAVA_FLOAT, (long) row * hiddenSize * Float.BYTES, into, at, hiddenSize));
            input.getMemorySegment().copyFrom(MemorySegment.ofArray(hidden));
        } else {
            pp.receive(buffer(input), pp.rank() - 1);
        }

        int[] next = new int[1];
        reductions = 0;
        try (AbstractTensor output = layers.forward(input, position, sequence, Optional.of(this::allReduce))) {
            if (head != null) {
                next[0] = choose(head, output.slice(tokens.length - 1));
            } else {
                pp.send(buffer(output), pp.rank() + 1);
            }
        }
        pp.broadcast(Buffer.wrap(next), pp.size() - 1);
        return next[0];
    }

    /** Jlama calls this twice in each layer, with the partial sums of the attention and of the MLP. */
    private void allReduce(List<AbstractTensor> partialSums) {
        tp.label("layer", config().dctx().layerStart + reductions++ / 2);
        partialSums.forEach(tensor -> tp.allReduce(buffer(tensor), ReduceOp.SUM));
    }

    private int choose(Head head, AbstractTensor hidden) {
        int rows = vocabulary.rows().size();
        try (AbstractTensor normalised = head.norm().forward(hidden);
                AbstractTensor logits = layers.makeDenseTensor(1, rows)) {
            VectorMath.pchunk(
                    0,
                    rows,
                    (start, count) -> TensorOperationsProvider.get()
                            .dotProductChunk(logits, normalised, head.rows(), 0, hiddenSize, start, count));
            tp.label("token");
            return vocabulary.greedy(logits.getMemorySegment().toArray(ValueLayout.JAVA_FLOAT));
        }
    }

    private static Buffer buffer(AbstractTensor tensor) {
        return Buffer.wrap(tensor.getMemorySegment(), DataType.FP32);
    }
}

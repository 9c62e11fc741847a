package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.layout.ExpertExchange;
import dev.muster.layout.TokenLayouts;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.model.Checkpoint;
import dev.muster.model.LoadedTensor;
import dev.muster.model.Model;
import dev.muster.model.ShardedVocabulary;
import dev.muster.model.Share;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One rank's share of a checkpoint's model, which generates one sequence greedily. Making and using it are collective. */
public final class ShardedCheckpoint {
    private final ModelContext modelContext;
    private final Model model;
    private final TokenLayouts layouts;
    private final CheckpointLayers layers;
    private final ExpertLog expertLog;
    private final ShardedVocabulary vocabulary;
    private final Optional<LoadedTensor> embedding;
    private final Optional<UnaryOperator<Matrix>> head;
    private final Decoder decoder;
    private @Nullable ExpertExchange exchange;
    private int cached;

    /**
     * The next token.
     *
     * @param logits those of the whole vocabulary on the last pp stage, and none on the others
     */
    @SuppressWarnings("ArrayRecordComponent") // Handed over once, and never compared.
    public record Prediction(int token, float[] logits) {}

    /** Loads this rank's weights and forms its groups, for a sequence of which it will be given this many tokens. */
    public ShardedCheckpoint(ModelContext modelContext, Model model, Checkpoint checkpoint, int tokens) {
        this.modelContext = modelContext;
        this.model = model;
        Share share = model.share(
                modelContext.rank().plan().orElseThrow(), modelContext.rank().worldRank());
        layouts = modelContext.layouts(model.hiddenSize());
        layers = new CheckpointLayers(model, share, checkpoint);
        expertLog = new ExpertLog(model, tokens);
        vocabulary = ShardedVocabulary.of(modelContext.rank().group(Axis.ATTENTION_TP), model.vocabularySize());
        embedding = share.layers().start() == 0 ? Optional.of(layers.embedding()) : Optional.empty();
        head = share.layers().end() == model.layerCount() ? Optional.of(layers.head()) : Optional.empty();
        decoder = new Decoder(
                modelContext, layouts, modelContext.rank().mapping().layerCounts(model.layerCount()), this::block);
    }

    private ShardedBlock block(int layer) {
        return new ShardedBlock(
                layers.attention(layer, heads -> KvCache.sharded(modelContext, heads)),
                model.hasExperts(layer) ? expertAxis() : Axis.DENSE_TP,
                layers.feedForward(layer, this::experts));
    }

    /**
     * Returns the axis in whose layout the experts take their rows. As in engines, rows are dispatched to experts when
     * replicas share them, and else each expert picks its own.
     */
    private Axis expertAxis() {
        return modelContext.size(Axis.ATTENTION_DP) > 1 && modelContext.size(Axis.MOE_EP) > 1
                ? Axis.MOE_TP
                : Axis.MOE_TP_EP;
    }

    private ShardedLayer experts(int layer, SoftmaxGate gate, List<ShardedMlp> experts) {
        ExpertGate logging =
                expertLog.logging(layer, gate, expertAxis(), modelContext.rank().worldRank());
        if (expertAxis() == Axis.MOE_TP_EP) {
            return new GatheredExperts(logging, modelContext.share(Axis.MOE_EP, model.expertCount()), experts);
        }
        if (exchange == null) {
            exchange = layouts.experts(model.expertCount(), model.expertsPerToken());
        }
        return new DispatchedExperts(modelContext, exchange, logging, experts);
    }

    /** Appends tokens to the sequence, and predicts the one after them. */
    public Prediction append(int... tokens) {
        BatchStep step = decoder.begin(List.of(cached + tokens.length), cached);
        cached += tokens.length;
        Matrix rows = embed(
                Arrays.copyOfRange(tokens, step.shard().start(), step.shard().end()));
        for (int layer = 0; layer < decoder.size(); layer++) {
            rows = decoder.run(layer, step, rows);
        }
        Prediction own = head.isPresent() ? predict(step, rows, head.get()) : new Prediction(0, new float[0]);
        int[] token = {own.token};
        if (modelContext.size(Axis.PP) > 1) {
            modelContext.rank().group(Axis.PP).broadcast(Buffer.wrap(token), modelContext.size(Axis.PP) - 1);
        }
        return new Prediction(token[0], own.logits);
    }

    private Matrix embed(int[] tokens) {
        int hidden = model.hiddenSize();
        return embedding
                .map(table -> new Matrix(tokens.length, hidden, vocabulary.embed(tokens, hidden, table::readRow)))
                .orElseGet(() -> new Matrix(0, hidden));
    }

    /** Predicts the next token from the sharded logits. They are gathered only to be checked. */
    private Prediction predict(BatchStep step, Matrix rows, UnaryOperator<Matrix> head) {
        Matrix all = modelContext.collectives().gather(modelContext.group(Axis.ATTENTION_CP), rows, step.replicaRows());
        float[] own = head.apply(all.row(all.rows - 1)).values;
        Matrix logits = modelContext
                .collectives()
                .gather(modelContext.group(Axis.ATTENTION_TP), new Matrix(own.length, 1, own), model.vocabularySize());
        return new Prediction(vocabulary.greedy(own), logits.values);
    }

    /** Ends the sequence, and returns the experts that its tokens went to. */
    public ExpertLog finish() {
        expertLog.complete(modelContext);
        return expertLog;
    }
}

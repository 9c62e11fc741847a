package dev.muster.cli.internal.rehearse;

import dev.muster.Rank;
import dev.muster.cli.internal.launch.Output;
import dev.muster.cli.internal.rehearse.sharded.ExpertLog;
import dev.muster.cli.internal.rehearse.sharded.ModelContext;
import dev.muster.cli.internal.rehearse.sharded.ShardedCheckpoint;
import dev.muster.cli.internal.rehearse.sharded.ShardedCheckpoint.Prediction;
import dev.muster.cli.internal.rehearse.sharded.UnshardedCheckpoint;
import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.Checkpoint;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * One rank's part in generating from a checkpoint, and in checking the logits. Each replica is checked by one of its
 * ranks, the first of its last pp stage. All ranks call {@link #generate} and then {@link #compare}, once.
 */
final class CheckpointRun {
    /** How often progress is also printed as a line, for output that goes to a log. */
    private static final Duration NOTE_INTERVAL = Duration.ofSeconds(30);

    private final Generation generation;
    private final Rank rank;
    private final Output output;
    private final int replica;
    private final boolean isChecker;
    private final int[] prompt;
    private final List<Integer> tokens = new ArrayList<>();
    private final List<float[]> logits = new ArrayList<>();
    private long lastNote = System.nanoTime();

    CheckpointRun(Generation generation, Rank rank, Output output) {
        this.generation = generation;
        this.rank = rank;
        this.output = output;
        RankMap mapping = rank.mapping();
        int own = rank.worldRank();
        replica = Math.floorMod(
                mapping.index(Axis.ATTENTION_DP, own) - mapping.index(Axis.ATTENTION_DP, 0),
                mapping.size(Axis.ATTENTION_DP));
        isChecker = mapping.nextPeer(own).isEmpty()
                && mapping.index(Axis.ATTENTION_TP, own) == 0
                && mapping.index(Axis.ATTENTION_CP, own) == 0;
        prompt = generation.promptOf(replica);
    }

    /** Generates the tokens, and frees the rank's weights. */
    ExpertLog generate(ModelContext modelContext) {
        progress("loading the weights");
        try (Checkpoint checkpoint = Checkpoint.open(generation.path())) {
            ShardedCheckpoint model =
                    new ShardedCheckpoint(modelContext, generation.model(), checkpoint, inputLength());
            while (tokens.size() < generation.tokens()) {
                progress("generating token " + (tokens.size() + 1) + " of " + generation.tokens());
                Prediction next = tokens.isEmpty() ? model.append(prompt) : model.append(tokens.getLast());
                tokens.add(next.token());
                if (isChecker) {
                    logits.add(next.logits());
                }
            }
            return model.finish();
        }
    }

    /** Returns how many tokens go into the model, which the last generated one does not. */
    private int inputLength() {
        return prompt.length + generation.tokens() - 1;
    }

    List<Integer> tokens() {
        return tokens;
    }

    /** Returns the logits that each token was chosen from, if this rank checks them. */
    List<float[]> logits() {
        return logits;
    }

    /** Returns where a token that was chosen from sharded logits is not the likeliest of the gathered ones. */
    Optional<String> wrongChoice() {
        return IntStream.range(0, logits.size())
                .filter(i -> tokens.get(i) != likeliest(logits.get(i)))
                .mapToObj(
                        i -> place(i) + " is " + tokens.get(i) + ", but its logits favour " + likeliest(logits.get(i)))
                .findFirst();
    }

    private static int likeliest(float[] logits) {
        return IntStream.range(0, logits.length)
                .reduce((best, token) -> logits[token] > logits[best] ? token : best)
                .orElseThrow();
    }

    /** Gives the unsharded model the same tokens, and compares the logits. */
    Deviation compare(ExpertLog expertLog) {
        if (!isChecker) {
            forEachLayer(_ -> {});
            return Deviation.NONE;
        }
        int[] input = IntStream.concat(Arrays.stream(prompt), tokens.stream().mapToInt(Integer::intValue))
                .limit(inputLength())
                .toArray();
        UnshardedCheckpoint unsharded =
                new UnshardedCheckpoint(generation.model(), generation.path(), input, expertLog);
        forEachLayer(unsharded::run);
        List<Deviation> rows = new ArrayList<>();
        unsharded.forEachLogits(prompt.length - 1, expected -> {
            double[] widened = new double[expected.length];
            Arrays.setAll(widened, token -> expected[token]);
            rows.add(Deviation.ofRow(logits.get(rows.size()), 0, widened, place(rows.size())));
        });
        return rows.stream().reduce(Deviation.NONE, Deviation::plus);
    }

    /**
     * Runs an action for each layer, with a barrier after each. Ranks that only wait then need no longer a timeout than
     * one layer takes.
     */
    private void forEachLayer(IntConsumer action) {
        int layers = generation.model().layerCount();
        for (int layer = 0; layer < layers; layer++) {
            progress("running layer " + (layer + 1) + " of " + layers + " unsharded");
            action.accept(layer);
            rank.world().barrier();
        }
    }

    private String place(int index) {
        return "token " + (index + 1) + " of replica " + replica;
    }

    private void progress(String activity) {
        if (System.nanoTime() - lastNote > NOTE_INTERVAL.toNanos()) {
            lastNote = System.nanoTime();
            output.note(activity);
        }
        output.progress(activity);
    }
}

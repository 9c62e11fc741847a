package dev.muster.examples.engine;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/**
 * One rank's shard of a decoder whose tokens are bytes. Every rank holds the whole hidden state.
 *
 * <p>The number of shards changes the order of sums, and so their last bits. In fp64 that is far too little to change
 * which token wins; in fp16 it would do so now and then.
 */
final class Transformer {
    static final int HIDDEN = 64;

    private static final int VOCABULARY = 256;
    private static final int BLOCKS = 2;
    private static final int FIRST_TOKEN = 0;
    private static final long SEED = 7;

    private record Block(Attention attention, Mlp mlp) {}

    private final Communicator vocabularyTp;
    private final Matrix embedding;
    private final Matrix head;
    private final List<Block> blocks = new ArrayList<>();
    private int position;

    Transformer(Rank rank) {
        Communicator attentionTp = rank.group(Axis.ATTENTION_TP);
        Communicator denseTp = rank.group(Axis.DENSE_TP);
        vocabularyTp = attentionTp;

        SplittableRandom checkpoint = new SplittableRandom(SEED);
        embedding = Matrix.random(VOCABULARY, HIDDEN, checkpoint);
        head = Matrix.random(VOCABULARY, HIDDEN, checkpoint).shardRows(vocabularyTp);
        for (int i = 0; i < BLOCKS; i++) {
            blocks.add(new Block(new Attention(attentionTp, checkpoint), new Mlp(denseTp, checkpoint)));
        }
    }

    /** Begins a new sequence, and returns its likeliest first token. */
    int restart() {
        blocks.forEach(block -> block.attention().clearCache());
        position = 0;
        return step(FIRST_TOKEN);
    }

    /** Appends a token to the sequence, and returns the likeliest next one. */
    int step(int token) {
        double[] hidden = normalized(embedding.row(token));
        for (int i = 0; i < HIDDEN; i++) {
            hidden[i] += Math.sin(position * Math.pow(1e-4, (double) i / HIDDEN));
        }
        position++;
        for (Block block : blocks) {
            add(hidden, block.attention().apply(normalized(hidden)));
            add(hidden, block.mlp().apply(normalized(hidden)));
        }
        double[] logits = new double[VOCABULARY];
        vocabularyTp.allGather(Buffer.wrap(head.times(normalized(hidden))), Buffer.wrap(logits));
        return argmax(logits);
    }

    private static double[] normalized(double[] vector) {
        double rms = Math.sqrt(Arrays.stream(vector).map(x -> x * x).sum() / vector.length + 1e-6);
        return Arrays.stream(vector).map(x -> x / rms).toArray();
    }

    private static void add(double[] sum, double[] addend) {
        Arrays.setAll(sum, i -> sum[i] + addend[i]);
    }

    private static int argmax(double[] values) {
        int best = 0;
        for (int i = 1; i < values.length; i++) {
            if (values[i] > values[best]) {
                best = i;
            }
        }
        return best;
    }
}

package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.model.Rope;

/** The rotary position embedding, in the form that pairs each element of a head with the one half a head further on. */
final class Rotary {
    private final float[] frequencies;

    Rotary(Rope rope, int headSize) {
        frequencies = new float[headSize / 2];
        for (int i = 0; i < frequencies.length; i++) {
            double frequency = Math.pow(rope.theta(), -2.0 * i / headSize);
            frequencies[i] = (float) (rope.type().equals("llama3") ? llama3(rope, frequency) : frequency);
        }
    }

    /** Slows the pairs that turn little within the original context, keeps those that turn often, and blends between. */
    private static double llama3(Rope rope, double frequency) {
        double low = rope.parameter("low_freq_factor").orElseThrow();
        double high = rope.parameter("high_freq_factor").orElseThrow();
        double context = rope.parameter("original_max_position_embeddings").orElseThrow();
        double turns = context * frequency / (2 * Math.PI);
        double kept = turns >= high ? 1 : Math.max(0, (turns - low) / (high - low));
        return frequency * (kept + (1 - kept) / rope.parameter("factor").orElseThrow());
    }

    /** Returns the shard's rows with each head rotated by its token's position in the sequence. */
    Matrix apply(BatchStep step, Matrix rows) {
        int half = frequencies.length;
        Matrix rotated = new Matrix(rows.rows, rows.columns);
        for (int row = 0; row < rows.rows; row++) {
            int position = step.token(row) - step.sequenceStart(step.token(row));
            for (int i = 0; i < half; i++) {
                // The angle is rounded to fp32, as it was in training.
                float angle = position * frequencies[i];
                float cos = (float) Math.cos(angle);
                float sin = (float) Math.sin(angle);
                for (int column = i; column < rows.columns; column += 2 * half) {
                    float x = rows.get(row, column);
                    float y = rows.get(row, column + half);
                    rotated.set(row, column, x * cos - y * sin);
                    rotated.set(row, column + half, y * cos + x * sin);
                }
            }
        }
        return rotated;
    }
}

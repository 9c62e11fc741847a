package dev.muster.cli.internal.rehearse.model;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The requests of one step, for any number of replicas. A replica's sequences are packed back to back, a token a row.
 *
 * @param size for prefill, the number of cp shards, which the longest sequence spans; for decode, the requests of the
 *     busiest replica
 */
public record RequestBatch(Phase phase, int step, int size) {
    /**
     * The number of prefill steps. In so many steps in a row, every replica is once busy, once empty and once nearly
     * so.
     */
    public static final int STEPS = 3;

    /** What a batch is for. */
    public enum Phase {
        PREFILL,
        /** One row for each request. There is no KV cache, so a row is a sequence of its own. */
        DECODE
    }

    /** Returns the lengths of a replica's sequences. The loads are uneven, and move on by one replica each step. */
    public List<Integer> lengths(int replica) {
        int turn = (replica + step) % STEPS;
        if (phase == Phase.DECODE) {
            return Collections.nCopies(replica % STEPS == 0 ? size : size * turn / STEPS, 1);
        }
        return switch (turn) {
            case 0 -> List.of(2 * size + 3, 4);
            case 1 -> List.of();
            default -> List.of(1 + replica % 2 * size);
        };
    }

    /** Returns the number of a replica's rows. */
    public int rows(int replica) {
        return lengths(replica).stream().mapToInt(Integer::intValue).sum();
    }

    /** Returns the rows of the busiest of the first replicas. */
    public int mostRows(int replicas) {
        return IntStream.range(0, replicas).map(this::rows).max().orElse(0);
    }

    /** Returns the seed of a replica's input rows. */
    public Seed input(int replica) {
        return Seed.ROOT.of(phase.name()).of(step).of(replica);
    }
}

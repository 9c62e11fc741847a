package dev.muster.context;

import dev.muster.JoinOptions;
import dev.muster.Plan;
import dev.muster.Simulation;
import dev.muster.mapping.Axis;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Worlds and shardings that the tests share. */
final class ScanCases {
    private ScanCases() {}

    /** Returns options that ignore the environment of whoever runs the tests. */
    static JoinOptions.Builder options() {
        return JoinOptions.builder().environment(Map.of()).timeout(Duration.ofMinutes(2));
    }

    static Plan.Builder plan(int ranks) {
        return Plan.builder().worldSize(ranks).size(Axis.ATTENTION_CP, ranks);
    }

    static Simulation world(int ranks) {
        return Simulation.of(plan(ranks).build()).with(options().build());
    }

    /** Returns shardings that do not divide, with empty shards and with sequences that end in and between chunks. */
    static List<Sharding> shardings(int ranks) {
        long[] holes = new long[ranks];
        Arrays.setAll(holes, member -> member % 2 == 0 ? 3 : 0);
        return List.of(
                Sharding.contiguous(13, ranks),
                Sharding.zigzag(17, ranks),
                Sharding.contiguous(2, ranks),
                Sharding.zigzag(3, ranks),
                Sharding.contiguous(0, ranks),
                Sharding.ofLengths(holes),
                Sharding.contiguous(12, ranks).packed(1, 5, 0, 6),
                Sharding.zigzag(19, ranks).packed(0, 11, 1, 7, 0));
    }

    /** Returns the position in the whole sequence of each step of a member's shard. */
    static int[] positions(Sharding sharding, int member) {
        return sharding.chunks(member).stream()
                .flatMapToLong(chunk -> LongStream.range(chunk.start(), chunk.end()))
                .mapToInt(Math::toIntExact)
                .toArray();
    }
}

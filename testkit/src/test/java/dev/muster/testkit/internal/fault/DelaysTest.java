package dev.muster.testkit.internal.fault;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class DelaysTest {
    @Test
    void theSeedTheRankAndTheNameDecideThePauses() {
        assertThat(pauses(1, 0, "a"))
                .isEqualTo(pauses(1, 0, "a"))
                .isNotIn(List.of(pauses(2, 0, "a"), pauses(1, 1, "a"), pauses(1, 0, "b")))
                .contains(0L)
                .anyMatch(nanos -> nanos > 500)
                .allMatch(nanos -> nanos <= 1000);
    }

    private static List<Long> pauses(long seed, int rank, String name) {
        return LongStream.generate(new Delays(seed, Duration.ofNanos(1000)).series(rank, name))
                .limit(50)
                .boxed()
                .toList();
    }
}

package dev.muster.cli.internal.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class TimedLoopTest {
    @Test
    void aPercentileIsTheShortestTimeThatSoManyIterationsStayWithin() {
        long[] nanos = {40, 10, 1000, 30, 20};
        assertThat(TimedLoop.percentileOf(nanos, 1)).isEqualTo(10);
        assertThat(TimedLoop.percentileOf(nanos, 80)).isEqualTo(40);
        assertThat(TimedLoop.percentileOf(nanos, 99)).isEqualTo(1000);
    }

    @Test
    void aBlockingLoopWaitsAfterEachCallAndAPlainOneAtItsEnd() {
        StringBuilder events = new StringBuilder();
        TimedLoop loop = new TimedLoop(
                () -> events.append('c'), () -> events.append('w'), MemorySegment.NULL, MemorySegment.NULL, false);

        loop.run(2);
        loop.waitingAfterEachCall(() -> events.append('b')).run(2);

        assertThat(events).hasToString("ccw" + "cwbcwb");
    }
}

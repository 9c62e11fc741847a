package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EvenSplitTest {
    @Test
    void theLowestPartsTakeTheRemainder() {
        EvenSplit split = EvenSplit.of(10, 4);

        assertThat(split.counts()).containsExactly(3, 3, 2, 2);
        assertThat(IntStream.range(0, 4).mapToLong(split::offset)).containsExactly(0L, 3L, 6L, 8L);
    }

    @Test
    void partsMayBeEmptyOrHuge() {
        assertThat(EvenSplit.of(1, 3).counts()).containsExactly(1, 0, 0);
        EvenSplit huge = EvenSplit.of(Long.MAX_VALUE, 3);
        assertThat(huge.offset(2) + huge.count(2)).isEqualTo(Long.MAX_VALUE);
    }

    @Test
    void whatCannotBeSplitIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> EvenSplit.of(-1, 2))
                .withMessageContaining("-1 items");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> EvenSplit.of(1, 0))
                .withMessageContaining("0 parts");
        assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> EvenSplit.of(4, 2).count(2));
        assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> EvenSplit.of(4, 2).offset(-1));
    }
}

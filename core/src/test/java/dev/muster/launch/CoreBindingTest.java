package dev.muster.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CoreBindingTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1 | 0,4,1,5,2,6,3,7
            2 | 0,4,1,5 2,6,3,7
            3 | 0,4 1,5 2,6
            5 | 0,4 1,5 2,6 3,7 0,4
            """)
    void ranksShareNoCoreWhileThereAreEnough(int ranks, String expected) {
        CoreBinding binding = new CoreBinding(
                Path.of("taskset"), List.of(List.of(0, 4), List.of(1, 5), List.of(2, 6), List.of(3, 7)));
        assertThat(IntStream.range(0, ranks)
                        .mapToObj(rank -> binding.prefix(rank, ranks).getLast()))
                .containsExactly(expected.split(" ", -1));
    }

    @Test
    void readsTheKernelsLists() {
        assertThat(CoreBinding.cpus("\t0-2,8,10-11\n")).containsExactly(0, 1, 2, 8, 10, 11);
    }
}

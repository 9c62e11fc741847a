package dev.muster.cli.internal.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.cli.internal.Outcome;
import dev.muster.cli.internal.WrongBackend;
import dev.muster.cli.internal.WrongBackend.Fault;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BenchCommandTest {
    private static final String QUICKLY = " -n 1 -w 0 --jit-warmup 0";

    private static Outcome bench(Map<String, String> environment, String line) {
        return Outcome.of(environment, "bench " + line + " --threads --json" + QUICKLY);
    }

    private static JsonNode succeed(Map<String, String> environment, String line) throws IOException {
        Outcome outcome = bench(environment, line);
        assertThat(outcome.status()).as(outcome.err()).isZero();
        assertThat(outcome.json().findValuesAsText("wrong")).containsOnly("0");
        return outcome.json();
    }

    @ParameterizedTest
    @CsvSource({
        // The operation, its results at one size, the elements in a block of 40000 bytes, and busbw / algbw on 3 ranks.
        "allreduce,     2, 10000, 1.3333",
        "reduce,        6, 10000, 1",
        "broadcast,     6, 10000, 1",
        "all_gather,    2,  3333, 0.6667",
        "ReduceScatter, 2,  3333, 0.6667",
        "all-to-all,    1,  3333, 0.6667",
        "gather,        6,  3333, 0.6667",
        "scatter,       6,  3333, 0.6667",
        "sendrecv,      1, 10000, 1",
        "barrier,       1,     0, 1"
    })
    void everyOperationIsSizedAsInNcclTests(String operation, int rows, long count, double busFactor)
            throws IOException {
        JsonNode results = succeed(Map.of(), operation + " --ranks 3 -b 40000 -e 40000 -r all --touch")
                .get("results");
        assertThat(results).hasSize(rows).allSatisfy(row -> {
            double algorithm = row.get("bytes").asDouble() / row.get("time_us").asDouble() / 1000;
            assertThat(row.get("count").asLong()).isEqualTo(count);
            assertThat(row.get("algbw_gbps").asDouble()).isCloseTo(algorithm, withinPercentage(0.1));
            assertThat(row.get("busbw_gbps").asDouble()).isCloseTo(algorithm * busFactor, withinPercentage(0.1));
        });
    }

    @ParameterizedTest
    @CsvSource({"1, muster", "2, heap", "3, native"})
    void everyTypeAndReductionIsExact(int ranks, String memory) throws IOException {
        JsonNode json =
                succeed(Map.of(), "allreduce -d all -o all -b 520 -e 520 --ranks " + ranks + " --memory " + memory);
        assertThat(json.get("results")).hasSize(8 * 5 * 2);
    }

    @Test
    void theNarrowestTypeStaysExactOnManyRanks() throws IOException {
        assertThat(succeed(Map.of(), "allreduce -d bf16 -o all -b 520 -e 520 --ranks 35")
                        .get("results"))
                .hasSize(10);
    }

    @ParameterizedTest
    @EnumSource
    void aWrongBackendFailsForEveryTypeAndReduction(Fault fault) throws IOException {
        Outcome outcome = bench(
                Map.of(WrongBackend.FAULT.variable(), fault.name()),
                "allreduce --backend wrong -d all -o all -b 1K -e 1K");
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.err()).hasLineCount(1).contains("wrong elements");
        assertThat(outcome.json().get("ok").asBoolean()).isFalse();
        assertThat(outcome.json().get("results")).hasSize(8 * 5 * 2).allSatisfy(row -> {
            long count = row.get("count").asLong();
            if (fault == Fault.ONE_BIT) {
                assertThat(row.get("wrong").asLong()).isOne();
            } else {
                assertThat(row.get("wrong").asLong()).isBetween(count / 4, count);
            }
        });
    }

    @Test
    void processesPrintTheTableAndThenTheFailure() {
        Outcome outcome = Outcome.of(
                Map.of(WrongBackend.FAULT.variable(), "ONE_BIT"),
                "bench allreduce --backend wrong -b 64K -e 64K -c 3 -d half -o max -n 1 --jit-warmup 0.01");
        assertThat(outcome.out().lines().filter(line -> !line.startsWith("#")))
                .singleElement()
                .asString()
                .matches(" +65536 +32768 +fp16 +max +-1(( +\\d+\\.\\d\\d){3} +3){2}");
        assertThat(outcome.out()).contains("processes 2", "# Out of bounds values : 6 FAILED");
        assertThat(outcome.err()).isEqualTo("the backend wrong gave 6 wrong elements\n");
        assertThat(outcome.status()).isEqualTo(1);
    }

    @Test
    void whatWasNotCheckedIsNotCalledRight() throws IOException {
        assertThat(bench(Map.of(), "allreduce -e 8 -c 0").json().findValuesAsText("wrong"))
                .containsOnly("null");
    }

    @ParameterizedTest
    @CsvSource({
        "-b 1K -e 5K,           1024 2048 4096",
        "-b 8 -e 1k -f 10 -g 1, 8 80 800",
        "-b 0 -e 8,             0 4 8",
        "-b 4 -e 30 -i 10,      4 12 24",
        "-b 0.5M -e 2M -f 1,    524288 1572864",
        "-b 2M,                 2097152 4194304",
        "-b 1e3 -e .001MiB,     1000",
        "-b 8 -e 16 -N 2,       8 16 8 16",
        "-e 4,                  4"
    })
    void sizesFollowTheFlags(String flags, String sizes) throws IOException {
        assertThat(succeed(Map.of(), "sendrecv " + flags).findValuesAsText("bytes"))
                .isEqualTo(List.of(sizes.split(" ", -1)));
    }

    @Test
    void aCommandLineOfNcclTestsRunsAsItIsPasted() throws IOException {
        JsonNode json = succeed(
                Map.of(),
                "reduce_perf -b 8 -e 8 -f 2 -g 1 -t 1 -z 0 -G 0 -m 1 -p 1 -N 1 -R 1 -T 60 -r -1 -y 0 -C 0 -u 0 -x 0");

        assertThat(json.findValuesAsText("root")).containsExactly("0", "0", "1", "1");
        assertThat(json.has("blocking")).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"-z 1, timed_barrier", "-z 2, wait", "-z 3, untimed_barrier", "-z 3 --percentile 50, untimed_barrier"})
    void blockingRunsSayWhatFollowedEachCall(String flags, String blocking) throws IOException {
        assertThat(succeed(Map.of(), "allreduce -e 8 " + flags).get("blocking").asText())
                .isEqualTo(blocking);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -t 4              | give --ranks 4 --threads
            -m 8              | -m is 8, but Muster does not merge
            --cudagraph 10    | -G is 10, but bench captures no CUDA graph
            -p 2              | must be 0 or 1
            -z 4              | from 0 to 3
            -N 0              | give a number of cycles
            -R 2              | no symmetric windows
            -T 5 --timeout 6  | give one of them
            -J out.json       | give --json > out.json
            """)
    void aFlagOfNcclTestsThatCannotBeHonouredIsRefusedWithTheReason(String flags, String reason) {
        Outcome outcome = bench(Map.of(), "allreduce " + flags);

        assertThat(outcome.err()).contains(reason);
        assertThat(outcome.status()).isEqualTo(2);
    }

    @Test
    void yalisVariablesServeAllReduceUnlessAFlagHidesThem() throws IOException {
        Map<String, String> yali = Map.of("YALI_LANES", "3", "YALI_DTYPE", "BFloat16", "YALI_ELEMS", "1001");
        assertThat(summary(succeed(yali, "allreduce"))).isEqualTo("3 lanes, [1001, 1001] of bf16");
        assertThat(summary(succeed(yali, "allreduce --lanes 5 -d int8 -b 9 -e 9")))
                .isEqualTo("5 lanes, [9, 9] of int8");
        assertThat(summary(succeed(yali, "sendrecv -e 8"))).isEqualTo("0 lanes, [2] of fp32");
        assertThat(summary(succeed(Map.of("YALI_LANES", "-1"), "allreduce --lane-threads 1")))
                .isEqualTo("0 lanes, [1048576, 1048576] of fp32");
    }

    private static String summary(JsonNode json) {
        return json.get("lanes") + " lanes, " + json.findValuesAsText("count") + " of "
                + json.findValue("type").asText();
    }

    @ParameterizedTest
    @CsvSource({"cpu, mapped-two-shot", "cpu, two-shot", "tcp, bruck"})
    void theNamedAlgorithmRunsAndIsShown(String backend, String algorithm) throws IOException {
        JsonNode json =
                succeed(Map.of(), "allreduce --ranks 3 -b 1K -e 1K --backend " + backend + " --algorithm " + algorithm);
        assertThat(json.findValuesAsText("algorithm")).containsExactly(algorithm, algorithm);
    }

    @ParameterizedTest
    @CsvSource({
        "--algorithm two-shoot, two-shot",
        "--algorithm binomial-tree, does not apply",
        "--cold -1, 0 or more seconds",
        "--cold 0 --touch, give one of them"
    })
    void aBadAlgorithmOrColdTimeIsRefused(String flags, String message) {
        Outcome outcome = bench(Map.of(), "allreduce -b 1K -e 1K " + flags);
        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.err()).contains(message);
    }

    @Test
    void coldTimesAreGivenOnlyWhenAskedFor() throws IOException {
        assertThat(succeed(Map.of(), "allreduce -b 8 -e 16 --cold 0").findValues("cold_time_us"))
                .hasSize(4)
                .allSatisfy(time -> assertThat(time.asDouble()).isPositive());
        assertThat(succeed(Map.of(), "allreduce -b 8 -e 8").findValues("cold_time_us"))
                .isEmpty();
    }
}

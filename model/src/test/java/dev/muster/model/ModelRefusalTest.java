package dev.muster.model;

import static dev.muster.model.Engine.SGLANG;
import static dev.muster.model.Engine.TOKENSPEED;
import static dev.muster.model.Engine.VLLM;
import static dev.muster.model.TestModels.named;
import static dev.muster.model.TestModels.on;
import static dev.muster.model.TestModels.tp;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Plan;
import dev.muster.mapping.Axis;
import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Layouts that cannot work, and those that an engine refuses. Most are ones that failed for the engines' users. */
class ModelRefusalTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            qwen2.5-7b   | 8 | attention tp=8 does not divide the model's 28 query heads; tp can be 1, 2, 4 or 28, and with these 8 ranks 1, 2 or 4
            llama-3.1-8b | 3 | attention tp=3 does not divide the model's 32 query heads; tp can be 1, 2, 4, 8, 16 or 32, and with these 3 ranks 1
            qwen3-14b    | 5 | attention tp=5 neither divides the model's 8 KV heads nor is a multiple of them; tp can be 1, 2, 4, 8 or 40, and with these 5 ranks 1
            """)
    void headsMustDivide(String name, int ranks, String message) {
        Model model = named(name);

        assertThatThrownBy(() -> model.check(tp(ranks)))
                .isInstanceOf(PlanException.class)
                .hasMessage(message);
        assertThatThrownBy(() -> model.share(tp(ranks), 0)).hasMessage(message);
        assertThat(model.refusals(tp(ranks), SGLANG)).containsExactly(new Problem("parallelism.attention.tp", message));
    }

    @Test
    void everyAxisAtFaultIsReported() {
        Plan plan = tp(12, 33).size(Axis.MOE_EP, 12).build();

        assertThat(named("mixtral-8x7b").refusals(plan, VLLM))
                .map(Problem::key)
                .containsExactly("parallelism.pp", "parallelism.attention.tp", "parallelism.moe.ep");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            qwen3-235b-a22b+fp8-block    | 8  | 1  | moe.tp   | 1536/8 = 192, no multiple of the 128-wide FP8 block; tp can be 1, 2 or 4, and moe: {tp: 1, ep: 8}
            qwen3-30b-a3b+fp8-block      | 4  | 1  | moe.tp   | 768/4 = 192, no multiple of the 128-wide FP8 block; tp can be 1 or 2, and moe: {tp: 1, ep: 4}
            deepseek-v3+fp8-block        | 32 | 32 | dense.tp | 18432/32 = 576, no multiple of the 128-wide FP8 block; tp can be 1, 2, 4, 8 or 16
            qwen3-next-80b-a3b+fp8-block | 8  | 8  | dense.tp | shared expert into slices of 512/8 = 64, no multiple of the 128-wide FP8 block; tp can be 1, 2 or 4
            qwen2.5-7b+awq               | 28 | 1  | dense.tp | 28 (inferred) does not divide the 18944 MLP columns
            qwen2.5-72b+gptq             | 2  | 1  | dense.tp | 29568/2 = 14784, no multiple of the 128-wide quantisation group; tp can be 1
            """)
    void enginesRefuseSlicesThatCutABlock(String name, int ranks, int ep, String axis, String message) {
        Model model = named(name);
        Plan plan = tp(ranks, 1).size(Axis.MOE_EP, ep).build();
        model.check(plan);

        for (Engine engine : List.of(VLLM, SGLANG)) {
            assertThat(model.refusals(plan, engine)).anySatisfy(problem -> {
                assertThat(problem.key()).isEqualTo("parallelism." + axis);
                assertThat(problem.message()).contains(message);
            });
        }
    }

    @ParameterizedTest
    @CsvSource({
        "qwen3-235b-a22b+fp8-block, 8, 8",
        "qwen3-235b-a22b+fp8-block, 4, 1",
        "qwen3-235b-a22b, 8, 1",
        "qwen3-30b-a3b+gptq, 4, 1",
        "deepseek-v3+fp8-block, 16, 1",
        "gpt-oss-120b+mxfp4, 8, 1",
        "llama-3.1-70b+fp8-channel, 64, 1"
    })
    void nearbyLayoutsAreAccepted(String name, int ranks, int ep) {
        assertThat(refusing(named(name), tp(ranks, 1).size(Axis.MOE_EP, ep).build()))
                .isEmpty();
    }

    @Test
    void onlyVllmSplitsExpertsUnevenly() {
        assertThat(refusing(
                        named("qwen1.5-moe-a2.7b"),
                        tp(8, 1).size(Axis.MOE_EP, 8).build()))
                .containsExactly(SGLANG, TOKENSPEED);
    }

    @Test
    void enginesSplitThePaddedVocabularyEvenly() {
        assertThat(named("phi-4").refusals(tp(5), VLLM))
                .singleElement()
                .extracting(Problem::message)
                .asString()
                .contains("does not divide the 100352 vocabulary rows");
        assertThat(refusing(named("llama-3.1-8b", "vocab_size: 32001"), tp(8))).isEmpty();
    }

    @Test
    void vllmTakesDcpOnlyAmongCopiesOfAKvHead() {
        Model model = named("qwen3-235b-a22b");

        assertThat(refusing(model, dcp(4, 2))).containsExactly(VLLM);
        assertThat(model.refusals(dcp(4, 2), VLLM).getFirst().message())
                .contains("tp=4 and 4 KV heads", "dcp can be 1, or tp can be 8");
        assertThat(refusing(model, dcp(8, 4))).containsExactly(VLLM);
        assertThat(refusing(model, dcp(8, 2))).isEmpty();
        assertThat(refusing(named("deepseek-v3"), dcp(8, 8))).isEmpty();
    }

    @Test
    void gptOss120bOnOneH100IsWarnedOf() {
        MemoryEstimate memory =
                named("gpt-oss-120b+mxfp4").memory(tp(1), on("h100").build());

        assertThat(memory.warnings())
                .satisfiesExactly(
                        warning ->
                                assertThat(warning).contains("weights take 65.91 GiB", "131072 tokens needs 4.79 GiB"),
                        warning -> assertThat(warning).startsWith("memory may run out at start-up"));
        assertThat(named("gpt-oss-120b+mxfp4").memory(tp(2), on("h100").build()).warnings())
                .isEmpty();
    }

    @Test
    void deepSeekV3DoesNotFitThirtyTwo4090s() {
        ServingOptions options =
                on("rtx-4090").memoryFraction(0.98).context(128).build();

        assertThat(named("deepseek-v3+fp8-block")
                        .memory(tp(8, 4).build(), options)
                        .shortfall()
                        .orElseThrow())
                .contains("0.98 of 23.52 GiB is 23.05 GiB", "leaving -");
    }

    private static Plan dcp(int ranks, int dcp) {
        return tp(ranks, 1).size(Axis.ATTENTION_DCP, dcp).build();
    }

    private static List<Engine> refusing(Model model, Plan plan) {
        return Arrays.stream(Engine.values())
                .filter(engine -> !model.refusals(plan, engine).isEmpty())
                .toList();
    }
}

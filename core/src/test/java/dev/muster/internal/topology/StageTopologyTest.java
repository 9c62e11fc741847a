package dev.muster.internal.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.topology.GpuBudget;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.PlannedProcess;
import dev.muster.topology.ProcessMap;
import dev.muster.topology.Replicas;
import dev.muster.topology.Stage;
import dev.muster.topology.StageGroup;
import java.util.List;
import org.junit.jupiter.api.Test;

class StageTopologyTest {
    private final PipelineRequest.Builder request = PipelineRequest.builder();

    private void add(Stage.Builder stage) {
        request.stage(stage.build());
    }

    private ProcessMap plan() {
        return new StageTopology().plan(request.build());
    }

    private List<String> names() {
        return plan().processes().stream().map(PlannedProcess::name).toList();
    }

    @Test
    void aDerivedNameThatIsTakenGetsANumber() {
        add(Stage.builder("first").process("fused_a_b"));
        add(Stage.builder("a").process("p"));
        add(Stage.builder("b").process("q"));
        request.fuse(List.of("b", "a"));

        assertThat(names()).containsExactly("fused_a_b", "fused_a_b_2");
    }

    @Test
    void eachReplicaOfATpStageIsAGroupOnItsOwnGpus() {
        add(Stage.builder("think").tpSize(2).gpuIds(0, 1).memoryFraction(0.5));
        add(Stage.builder("io").process("io"));
        request.replicate("think", new Replicas(2, List.of(0, 1, 2, 1)));
        ProcessMap map = plan();

        assertThat(names()).containsExactly("io", "think@r0_tp0", "think@r0_tp1", "think@r1_tp0", "think@r1_tp1");
        assertThat(map.groups()).map(StageGroup::name).containsExactly("io", "think@r0", "think@r1");
        assertThat(map.group("think", 4).members()).containsExactly(3, 4);
        assertThat(map.gpus())
                .map(GpuBudget::gpuId, GpuBudget::memoryFraction, GpuBudget::ranks)
                .containsExactly(tuple(0, 0.5, List.of(1)), tuple(1, 1.0, List.of(2, 4)), tuple(2, 0.5, List.of(3)));
        assertThatIllegalArgumentException().isThrownBy(() -> map.group("io", 4));
    }

    @Test
    void replicasWithoutDevicesShareTheirStagesGpuAndBudget() {
        add(Stage.builder("talk").process("talk").gpuIds(3).memoryFraction(0.4));

        request.replicate("talk", new Replicas(2, List.of()));
        assertThat(plan().gpus())
                .map(GpuBudget::gpuId, GpuBudget::memoryFraction, GpuBudget::ranks)
                .containsExactly(tuple(3, 0.8, List.of(0, 1)));
        request.replicate("talk", new Replicas(3, List.of()));
        assertThatThrownBy(this::plan).hasMessageContainingAll("GPU 3 add up to 1.2", "lower them by 0.2");
    }

    @Test
    void refusesReplicasThatDoNotFitTheirProcess() {
        add(Stage.builder("a").process("main").gpuIds(0));
        add(Stage.builder("t").tpSize(2).gpuIds(1, 2));
        request.replicate("a", new Replicas(2, List.of()))
                .replicate("main", new Replicas(3, List.of(4, 5)))
                .replicate("t", new Replicas(2, List.of(1, 2, 3, 3)));

        assertThatThrownBy(this::plan)
                .hasMessageContainingAll("that stage runs in 'main'", "give 3 of them", "on the GPUs [3, 3]");
    }

    @Test
    void aStageNeedsOneDifferentGpuForEachRank() {
        add(Stage.builder("one").process("p").gpuIds(0, 1));
        add(Stage.builder("short").tpSize(2).gpuIds(2));
        add(Stage.builder("twice").tpSize(2).gpuIds(3, 3));

        assertThatThrownBy(this::plan).hasMessage("""
                stage 'one' has tp_size=1 but gpu [0, 1]; give one id, or set tp_size to 2
                stage 'short' has tp_size=2 but gpu [2]; give a list of 2 different ids
                stage 'twice' has tp_size=2 but gpu [3, 3]; give a list of 2 different ids""");
    }

    @Test
    void fusingAnUnknownStageIsRefusedAndATpStageWarnedOf() {
        add(Stage.builder("encode").process("p"));
        add(Stage.builder("think").tpSize(2));

        request.fuse(List.of("encode", "think"));
        assertThat(plan().warnings()).singleElement().asString().contains("'think' is not fused");
        request.fuse(List.of("encoed"));
        assertThatThrownBy(this::plan).hasMessageContaining("did you mean 'encode'?");
    }

    @Test
    void refusesTooManyProcessesBeforeMakingThem() {
        add(Stage.builder("wide").tpSize(1 << 20));
        request.replicate("wide", new Replicas(1 << 20, List.of()));

        assertThatThrownBy(this::plan).hasMessageContaining("above the limit of 1048576");
    }

    @Test
    void aLongChainOfFusedStagesIsOneProcess() {
        for (int i = 0; i < 10_000; i++) {
            add(Stage.builder("s" + i).process("p" + i));
            request.fuse(List.of("s" + i, "s" + Math.max(0, i - 1)));
        }

        assertThat(plan().processes())
                .singleElement()
                .satisfies(p -> assertThat(p.stages()).hasSize(10_000));
    }
}

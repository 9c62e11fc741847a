package dev.muster.launch;

import static java.util.stream.Collectors.joining;

import dev.muster.Plan;
import dev.muster.mapping.RankMap;
import dev.muster.topology.PlannedProcess;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The environment variables that tell each process of a job its rank, as torchrun would, and its part in the plan. */
record RankVariables(int size, Optional<Plan> plan) {
    private static final String PROCESS = "MUSTER_PROCESS";
    private static final String STAGES = "MUSTER_STAGES";
    private static final String GPU = "MUSTER_GPU_ID";
    private static final String MEMORY = "MUSTER_MEMORY_FRACTION";
    private static final String MEMORY_BYTES = "MUSTER_MEMORY_BYTES";
    private static final String RUNTIME_GPUS = "MUSTER_RUNTIME_GPU_IDS";
    private static final String TP_RANK = "MUSTER_TP_RANK";
    private static final String REPLICA = "MUSTER_REPLICA";

    static RankVariables of(int ranks) {
        return new RankVariables(ranks, Optional.empty());
    }

    static RankVariables of(Plan plan) {
        return new RankVariables(plan.worldSize(), Optional.of(plan));
    }

    String name(int rank) {
        return "rank " + rank
                + process(rank).map(process -> " (" + process.name() + ")").orElse("");
    }

    /** Sets a process's variables. Those that do not apply are removed, since an outer job may have set them. */
    void set(int rank, Map<String, String> variables) {
        List.of(PROCESS, STAGES, GPU, MEMORY, MEMORY_BYTES, RUNTIME_GPUS, TP_RANK, REPLICA)
                .forEach(variables::remove);
        List.of("RANK", "LOCAL_RANK", "ROLE_RANK").forEach(name -> variables.put(name, String.valueOf(rank)));
        List.of("WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE")
                .forEach(name -> variables.put(name, String.valueOf(size)));
        variables.put("GROUP_RANK", "0");
        variables.put("GROUP_WORLD_SIZE", "1");
        plan.flatMap(Plan::mapping).ifPresent(map -> set(map, rank, variables));
        process(rank).ifPresent(process -> set(process, variables));
    }

    private Optional<PlannedProcess> process(int rank) {
        return plan.flatMap(Plan::topology).map(map -> map.process(rank));
    }

    private static void set(RankMap map, int rank, Map<String, String> variables) {
        variables.put("LOCAL_RANK", String.valueOf(map.localRank(rank)));
        variables.put("LOCAL_WORLD_SIZE", String.valueOf(map.ranksPerNode()));
        variables.put("GROUP_RANK", String.valueOf(map.nodeRank(rank)));
        variables.put("GROUP_WORLD_SIZE", String.valueOf(map.nodeCount()));
        variables.put(GPU, String.valueOf(map.gpuId(rank)));
    }

    private static void set(PlannedProcess process, Map<String, String> variables) {
        variables.put(PROCESS, process.name());
        variables.put(STAGES, String.join(",", process.stages()));
        process.gpuId().ifPresent(id -> variables.put(GPU, String.valueOf(id)));
        process.memoryFraction()
                .ifPresent(
                        share -> variables.put(MEMORY, BigDecimal.valueOf(share).toPlainString()));
        process.memoryBytes().ifPresent(bytes -> variables.put(MEMORY_BYTES, String.valueOf(bytes)));
        if (!process.runtimeGpuIds().isEmpty()) {
            variables.put(
                    RUNTIME_GPUS,
                    process.runtimeGpuIds().stream().map(String::valueOf).collect(joining(",")));
        }
        process.tpRank().ifPresent(number -> variables.put(TP_RANK, String.valueOf(number)));
        process.replica().ifPresent(number -> variables.put(REPLICA, String.valueOf(number)));
    }
}

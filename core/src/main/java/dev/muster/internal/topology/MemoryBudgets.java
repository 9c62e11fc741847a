package dev.muster.internal.topology;

import static dev.muster.internal.deployment.Spelling.quote;

import dev.muster.internal.deployment.Spelling;
import dev.muster.provider.PlanException.Problem;
import dev.muster.topology.GpuBudget;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.ProcessMap;
import dev.muster.topology.Stage;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The checks on GPU memory: processes that share a GPU must each state a budget, and the budgets must fit. */
final class MemoryBudgets {
    /** The rounding error that is allowed when fractions, which a script may have computed, add up to the limit. */
    private static final double TOLERANCE = 1e-9;

    private final PipelineRequest request;
    private final ProcessMap map;
    private final List<ReplicaUnit> unitOfRank;

    /** The stages whose missing budget was reported, since one stage may be on many GPUs. */
    private final Set<String> reported = new HashSet<>();

    MemoryBudgets(PipelineRequest request, ProcessMap map, List<ReplicaUnit> unitOfRank) {
        this.request = request;
        this.map = map;
        this.unitOfRank = unitOfRank;
    }

    /**
     * Checks every GPU's budgets. A fault among the GPU's own processes is an error. One that arises only from the
     * workers of other processes is a warning, because release 0.1.0 planned such a pipeline.
     */
    void check(PlanDiagnostics diagnostics) {
        for (GpuBudget gpu : map.gpus()) {
            problems(gpu, ownRanks(gpu)).forEach(problem -> diagnostics.refuse(problem.key(), problem.message()));
        }
        for (GpuBudget gpu : map.gpus()) {
            if (ownRanks(gpu).size() < gpu.ranks().size()) {
                problems(gpu, gpu.ranks())
                        .forEach(problem -> diagnostics.warn("with runtime_gpu_ids, " + problem.message()));
            }
        }
        if (request.gpuMemoryBytes().isEmpty() && map.gpus().stream().anyMatch(gpu -> gpu.memoryBytes() > 0)) {
            diagnostics.warn(
                    "total_reserve_bytes is not checked, since the GPU's memory is not known; name the GPU, as "
                            + "with gpu: h100 or --gpu h100");
        }
    }

    private List<Integer> ownRanks(GpuBudget gpu) {
        return gpu.ranks().stream()
                .filter(rank -> map.process(rank).gpuId().orElseThrow() == gpu.gpuId())
                .toList();
    }

    private List<Problem> problems(GpuBudget gpu, List<Integer> ranks) {
        List<Stage> gpuUsers = ranks.stream()
                .flatMap(rank -> unitOfRank.get(rank).gpuUsers().stream())
                .toList();
        List<Problem> problems = new ArrayList<>();
        if (ranks.size() > 1 && request.sharingNeedsFractions()) {
            for (Stage stage : gpuUsers) {
                if (!ReplicaUnit.hasBudget(stage) && reported.add(stage.name())) {
                    problems.add(unbudgeted(stage, gpu, ranks));
                }
            }
        }
        double fraction = ranks.stream()
                .map(rank ->
                        BigDecimal.valueOf(map.process(rank).memoryFraction().orElse(0)))
                .reduce(BigDecimal.ZERO, BigDecimal::add)
                .doubleValue();
        aboveLimit(gpu, gpuUsers, fraction)
                .or(() -> aboveMemory(gpu, gpuUsers, fraction))
                .ifPresent(problems::add);
        return problems;
    }

    private Problem unbudgeted(Stage stage, GpuBudget gpu, List<Integer> ranks) {
        return new Problem(
                ReplicaUnit.key(stage, "gpu_memory_fraction"),
                "stage " + quote(stage.name()) + " has no memory fraction, but GPU " + gpu.gpuId() + " is shared by "
                        + PlanDiagnostics.some(
                                ranks, rank -> quote(map.process(rank).name()))
                        + "; set its gpu_memory_fraction (or runtime.resources.total_gpu_memory_fraction) or "
                        + "total_reserve_bytes, or set placement.require_memory_fraction_for_colocation to false");
    }

    private Optional<Problem> aboveLimit(GpuBudget gpu, List<Stage> gpuUsers, double fraction) {
        double limit = request.memoryLimit();
        if (fraction <= limit + TOLERANCE) {
            return Optional.empty();
        }
        List<Stage> budgeted = gpuUsers.stream()
                .filter(stage -> stage.memoryFraction().isPresent())
                .toList();
        BigDecimal excess = BigDecimal.valueOf(fraction).subtract(BigDecimal.valueOf(limit));
        return Optional.of(new Problem(
                ReplicaUnit.key(budgeted.getLast(), "gpu_memory_fraction"),
                "the memory fractions on GPU " + gpu.gpuId() + " add up to " + fraction + ", above the limit of "
                        + limit + " (" + PlanDiagnostics.some(budgeted, MemoryBudgets::describe) + "); lower them by "
                        + excess.toPlainString() + ", or move a stage to another GPU"));
    }

    /**
     * Returns a problem if the budgets exceed the GPU's memory. As in SGLang-Omni, budgets in bytes may use the whole
     * memory, whatever the limit on fractions.
     */
    private Optional<Problem> aboveMemory(GpuBudget gpu, List<Stage> gpuUsers, double fraction) {
        long bytes = gpuUsers.stream()
                .mapToLong(stage -> stage.memoryBytes().orElse(0))
                .sum();
        if (bytes == 0 || request.gpuMemoryBytes().isEmpty()) {
            return Optional.empty();
        }
        long memory = request.gpuMemoryBytes().getAsLong();
        long total = bytes + (long) (fraction * memory);
        if (total <= memory) {
            return Optional.empty();
        }
        List<Stage> budgeted = gpuUsers.stream().filter(ReplicaUnit::hasBudget).toList();
        return Optional.of(new Problem(
                ReplicaUnit.key(budgeted.getLast(), "total_reserve_bytes"),
                "the budgets on GPU " + gpu.gpuId() + " add up to " + Spelling.size(total) + ", above its "
                        + Spelling.size(memory) + " (" + PlanDiagnostics.some(budgeted, MemoryBudgets::describe)
                        + "); lower them by " + Spelling.size(total - memory) + ", or move a stage to another GPU"));
    }

    private static String describe(Stage stage) {
        return quote(stage.name()) + " "
                + (stage.memoryBytes().isPresent()
                        ? Spelling.size(stage.memoryBytes().getAsLong())
                        : String.valueOf(stage.memoryFraction().orElseThrow()));
    }
}

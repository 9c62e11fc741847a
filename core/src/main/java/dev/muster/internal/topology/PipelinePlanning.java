package dev.muster.internal.topology;

import dev.muster.internal.deployment.DeploymentReport;
import dev.muster.provider.PlanException;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.ProcessMap;
import dev.muster.topology.ProcessTopology;
import java.util.Optional;
import java.util.function.Supplier;

/** Runs a pipeline's planner so that the files and the planners of release 0.1.0 keep working, with warnings. */
public final class PipelinePlanning {
    private PipelinePlanning() {}

    /**
     * Plans the request. If that is refused but the basic request is not, the refusal's problems become warnings, and
     * the basic request's plan is returned.
     *
     * @param basic gives the request without the files' {@code shared} and {@code total_reserve_bytes}, if they have any
     */
    public static ProcessMap plan(
            ProcessTopology planner,
            PipelineRequest request,
            Supplier<Optional<PipelineRequest>> basic,
            DeploymentReport report) {
        try {
            ProcessMap map = planner.plan(request);
            if (!(planner instanceof StageTopology)) {
                warnOfDroppedSettings(planner, request, map, report);
            }
            return map;
        } catch (PlanException refusal) {
            ProcessMap map =
                    basic.get().flatMap(other -> attempt(planner, other)).orElseThrow(() -> refusal);
            refusal.problems().forEach(problem -> report.warn(problem.key(), problem.message()));
            report.warn("", "the plan leaves out shared and total_reserve_bytes, which cause the problems above");
            return map;
        }
    }

    private static Optional<ProcessMap> attempt(ProcessTopology planner, PipelineRequest request) {
        try {
            return Optional.of(planner.plan(request));
        } catch (PlanException _) {
            return Optional.empty();
        }
    }

    private static void warnOfDroppedSettings(
            ProcessTopology planner, PipelineRequest request, ProcessMap map, DeploymentReport report) {
        String subject = "the topology planner '" + planner.name() + "' did not honour ";
        if (request.stages().stream().anyMatch(stage -> stage.memoryBytes().isPresent())
                && map.gpus().stream().allMatch(gpu -> gpu.memoryBytes() == 0)) {
            report.warn("stages", subject + "total_reserve_bytes");
        }
        if (request.stages().stream().anyMatch(stage -> !stage.runtimeGpuIds().isEmpty())
                && map.processes().stream()
                        .allMatch(process -> process.runtimeGpuIds().isEmpty())) {
            report.warn("stages", subject + "runtime_gpu_ids");
        }
    }
}

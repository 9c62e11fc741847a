package dev.muster.internal.topology;

import static dev.muster.internal.deployment.Spelling.quote;

import dev.muster.internal.deployment.Spelling;
import dev.muster.internal.deployment.Suggestions;
import dev.muster.internal.limits.Limits;
import dev.muster.provider.PlanException;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.PlannedProcess;
import dev.muster.topology.ProcessMap;
import dev.muster.topology.ProcessTopology;
import dev.muster.topology.Replicas;
import dev.muster.topology.Stage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.Set;

/** Plans a pipeline's processes as SGLang-Omni does: shared processes first, then those of the TP stages. */
public final class StageTopology implements ProcessTopology {
    private static final Replicas SINGLE = new Replicas(1, List.of());

    /** Creates the planner. */
    public StageTopology() {}

    @Override
    public String name() {
        return "stages";
    }

    @Override
    public ProcessMap plan(PipelineRequest request) {
        if (request.stages().isEmpty()) {
            throw new PlanException("stages", "the pipeline has no stages; list them under stages");
        }
        PlanDiagnostics diagnostics = new PlanDiagnostics();
        List<ReplicaUnit> units = StageGrouping.units(request, diagnostics);
        checkReplicatedNames(request, units, diagnostics);
        checkSize(request, units, diagnostics);

        ProcessMap.Builder map = ProcessMap.builder().memoryLimit(request.memoryLimit());
        List<ReplicaUnit> unitOfRank = new ArrayList<>();
        Map<String, ReplicaUnit> owners = new HashMap<>();
        for (ReplicaUnit unit : units) {
            List<PlannedProcess> processes = expand(unit, replicasOf(unit, request), diagnostics);
            if (claimNames(unit, processes, owners, diagnostics)) {
                processes.forEach(map::process);
                processes.forEach(_ -> unitOfRank.add(unit));
            }
        }
        ProcessMap placed = map.build();
        new MemoryBudgets(request, placed, unitOfRank).check(diagnostics);
        diagnostics.throwIfRefused();
        diagnostics.warnings().forEach(map::warning);
        return diagnostics.warnings().isEmpty() ? placed : map.build();
    }

    private static Replicas replicasOf(ReplicaUnit unit, PipelineRequest request) {
        return request.replicas().getOrDefault(unit.name(), SINGLE);
    }

    private static void checkReplicatedNames(
            PipelineRequest request, List<ReplicaUnit> units, PlanDiagnostics diagnostics) {
        Set<String> names = new LinkedHashSet<>();
        Map<String, String> processOfStage = new HashMap<>();
        for (ReplicaUnit unit : units) {
            names.add(unit.name());
            unit.stages().forEach(stage -> processOfStage.put(stage.name(), unit.name()));
        }
        Suggestions suggestions = new Suggestions();
        for (String name : request.replicas().keySet()) {
            if (!names.contains(name)) {
                String host = processOfStage.get(name);
                String remedy = host != null
                        ? "that stage runs in " + quote(host) + ", so use this name"
                        : suggestions.among(
                                name, names, "the processes are " + PlanDiagnostics.some(names, Spelling::quote));
                diagnostics.refuse(
                        "processes." + name, "processes names " + quote(name) + ", which is not a process; " + remedy);
            }
        }
    }

    /** Refuses a pipeline with too many processes, before memory is spent on them. */
    private static void checkSize(PipelineRequest request, List<ReplicaUnit> units, PlanDiagnostics diagnostics) {
        long instances = 0;
        for (ReplicaUnit unit : units) {
            instances += (long) unit.stages().size()
                    * unit.width()
                    * replicasOf(unit, request).count();
            if (instances > Limits.MAX_WORLD_SIZE) {
                diagnostics.refuse(
                        unit.key("tp_size"),
                        "with " + quote(unit.name()) + ", the stages' ranks and replicas come to " + instances
                                + ", above the limit of " + Limits.MAX_WORLD_SIZE + "; lower tp_size or num_replicas");
                diagnostics.throwIfRefused();
            }
        }
    }

    private static List<PlannedProcess> expand(ReplicaUnit unit, Replicas replicas, PlanDiagnostics diagnostics) {
        List<String> stageNames =
                List.copyOf(unit.stages().stream().map(Stage::name).toList());
        OptionalDouble fraction = unit.memoryFraction();
        OptionalLong bytes = unit.memoryBytes();
        List<Integer> runtimeGpus = GpuPlacement.runtimeGpus(unit, replicas, diagnostics);
        List<List<Integer>> gpusOfCopy = GpuPlacement.of(unit, replicas, diagnostics);
        warnOfUnusedBudgets(unit, replicas, diagnostics);
        List<PlannedProcess> processes = new ArrayList<>();
        for (int copy = 0; copy < replicas.count(); copy++) {
            List<Integer> gpuIds = gpusOfCopy.get(copy);
            for (int tpRank = 0; tpRank < unit.width(); tpRank++) {
                String name = unit.name()
                        + (replicas.count() > 1 ? "@r" + copy : "")
                        + (unit.width() > 1 ? "_tp" + tpRank : "");
                PlannedProcess.Builder process = PlannedProcess.builder(name, stageNames);
                if (replicas.count() > 1) {
                    process.replica(copy);
                }
                if (unit.width() > 1) {
                    process.tpRank(tpRank);
                }
                if (!gpuIds.isEmpty()) {
                    process.gpuId(gpuIds.get(tpRank)).runtimeGpuIds(runtimeGpus);
                    fraction.ifPresent(process::memoryFraction);
                    bytes.ifPresent(process::memoryBytes);
                }
                processes.add(process.build());
            }
        }
        return processes;
    }

    private static void warnOfUnusedBudgets(ReplicaUnit unit, Replicas replicas, PlanDiagnostics diagnostics) {
        if (unit.gpuStages().isEmpty() && !replicas.gpuIds().isEmpty()) {
            return;
        }
        for (Stage stage : unit.stages()) {
            if (stage.gpuIds().isEmpty() && ReplicaUnit.hasBudget(stage)) {
                String budget = stage.memoryFraction().isPresent() ? "fraction" : "budget";
                diagnostics.warn("stage " + quote(stage.name()) + " has a memory " + budget
                        + " but no gpu, so it runs on " + "the CPU; set its gpu, or remove the " + budget);
            }
        }
    }

    private static boolean claimNames(
            ReplicaUnit unit,
            List<PlannedProcess> processes,
            Map<String, ReplicaUnit> owners,
            PlanDiagnostics diagnostics) {
        for (PlannedProcess process : processes) {
            ReplicaUnit owner = owners.putIfAbsent(process.name(), unit);
            if (owner != null) {
                diagnostics.refuse(
                        unit.key("process"),
                        "the stages " + quote(owner.stages().getFirst().name()) + " and "
                                + quote(unit.stages().getFirst().name()) + " would each have a process named "
                                + quote(process.name()) + "; give one of them another process name");
                return false;
            }
        }
        return true;
    }
}

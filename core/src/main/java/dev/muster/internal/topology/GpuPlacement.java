package dev.muster.internal.topology;

import static dev.muster.internal.deployment.Spelling.quote;

import dev.muster.topology.Replicas;
import dev.muster.topology.Stage;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Assigns a GPU to each process of a {@link ReplicaUnit}. */
final class GpuPlacement {
    private GpuPlacement() {}

    /** Returns, for each copy, the GPU of each of its processes: none on the CPU, and none where it was refused. */
    static List<List<Integer>> of(ReplicaUnit unit, Replicas replicas, PlanDiagnostics diagnostics) {
        List<Integer> own = stageGpus(unit, diagnostics);
        if (replicas.gpuIds().isEmpty()) {
            return Collections.nCopies(replicas.count(), own);
        }
        if (unit.gpuStages().isEmpty()) {
            diagnostics.warn("process " + quote(unit.name()) + " has replica_devices but no stage with a gpu, which "
                    + "SGLang-Omni refuses; give one of its stages a gpu, or remove replica_devices to run on the CPU");
        }
        return replicaGpus(unit, replicas, diagnostics).orElse(Collections.nCopies(replicas.count(), List.of()));
    }

    /** Returns the GPUs of the unit's own workers. Only a stage that is one process on one GPU can have them. */
    static List<Integer> runtimeGpus(ReplicaUnit unit, Replicas replicas, PlanDiagnostics diagnostics) {
        boolean alone = unit.stages().size() == 1 && unit.width() == 1 && replicas.count() == 1;
        for (Stage stage : unit.stages()) {
            List<Integer> ids = stage.runtimeGpuIds();
            if (ids.isEmpty()) {
                continue;
            }
            String subject = "stage " + quote(stage.name()) + " has runtime_gpu_ids " + show(ids);
            if (!alone || stage.gpuIds().isEmpty()) {
                diagnostics.warn(
                        subject + ", which are not counted: such a stage needs a gpu and a process of its own, "
                                + "without tp_size or replicas");
                continue;
            }
            if (!ids.getFirst().equals(stage.gpuIds().getFirst()) || !allDifferent(ids)) {
                diagnostics.warn(subject + ", which SGLang-Omni refuses; list each GPU once, and start with its gpu, "
                        + stage.gpuIds().getFirst());
            }
            return ids.stream().distinct().toList();
        }
        return List.of();
    }

    private static List<Integer> stageGpus(ReplicaUnit unit, PlanDiagnostics diagnostics) {
        List<Stage> placed = unit.gpuStages().stream()
                .filter(stage -> hasOneGpuPerRank(stage, diagnostics))
                .toList();
        if (placed.isEmpty()) {
            return List.of();
        }
        List<Integer> gpuIds = placed.getFirst().gpuIds();
        Optional<Stage> stray =
                placed.stream().filter(stage -> !stage.gpuIds().equals(gpuIds)).findFirst();
        stray.ifPresent(stage -> diagnostics.refuse(
                ReplicaUnit.key(stage, "gpu"),
                "process " + quote(unit.name()) + " spans several GPUs ("
                        + PlanDiagnostics.some(
                                placed,
                                s -> quote(s.name()) + " on GPU " + s.gpuIds().getFirst())
                        + "); put its stages on one GPU, or in separate processes"));
        return stray.isEmpty() ? gpuIds : List.of();
    }

    private static boolean hasOneGpuPerRank(Stage stage, PlanDiagnostics diagnostics) {
        List<Integer> ids = stage.gpuIds();
        if (ids.size() == stage.tpSize() && allDifferent(ids)) {
            return true;
        }
        String remedy = stage.tpSize() == 1
                ? "give one id, or set tp_size to " + ids.size()
                : "give a list of " + stage.tpSize() + " different ids";
        diagnostics.refuse(
                ReplicaUnit.key(stage, "gpu"),
                "stage " + quote(stage.name()) + " has tp_size=" + stage.tpSize() + " but gpu " + show(ids) + "; "
                        + remedy);
        return false;
    }

    private static Optional<List<List<Integer>>> replicaGpus(
            ReplicaUnit unit, Replicas replicas, PlanDiagnostics diagnostics) {
        String key = "processes." + unit.name() + ".replica_devices";
        List<Integer> ids = replicas.gpuIds();
        int width = unit.width();
        if (ids.size() != replicas.count() * width) {
            diagnostics.refuse(
                    key,
                    "process " + quote(unit.name()) + " has num_replicas=" + replicas.count()
                            + (width > 1 ? " and tp_size=" + width : "") + " but replica_devices " + show(ids)
                            + "; give " + replicas.count() * width + " of them, or change num_replicas");
            return Optional.empty();
        }
        List<List<Integer>> copies = IntStream.range(0, replicas.count())
                .mapToObj(copy -> ids.subList(copy * width, (copy + 1) * width))
                .toList();
        Optional<List<Integer>> crowded =
                copies.stream().filter(copy -> !allDifferent(copy)).findFirst();
        crowded.ifPresent(copy -> diagnostics.refuse(
                key,
                "replica_devices puts a replica of " + quote(unit.name()) + " on the GPUs " + show(copy)
                        + "; give each of its tp ranks a different one"));
        return crowded.isEmpty() ? Optional.of(copies) : Optional.empty();
    }

    private static boolean allDifferent(List<Integer> ids) {
        return new HashSet<>(ids).size() == ids.size();
    }

    private static String show(List<Integer> ids) {
        return "[" + PlanDiagnostics.some(ids, String::valueOf) + "]";
    }
}

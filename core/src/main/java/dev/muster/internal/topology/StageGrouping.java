package dev.muster.internal.topology;

import static dev.muster.internal.deployment.Spelling.quote;
import static java.util.stream.Collectors.joining;

import dev.muster.internal.deployment.Suggestions;
import dev.muster.topology.PipelineRequest;
import dev.muster.topology.Stage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Finds the stages that share a process, because they name the same one or are fused, and names the processes. */
final class StageGrouping {
    private final List<Stage> stages;
    private final PlanDiagnostics diagnostics;

    /** A union-find forest over the stages' indices. */
    private final int[] parent;

    private StageGrouping(List<Stage> stages, PlanDiagnostics diagnostics) {
        this.stages = stages;
        this.diagnostics = diagnostics;
        this.parent = IntStream.range(0, stages.size()).toArray();
    }

    /** Returns the shared processes in the order of their first stages, and then the TP stages. */
    static List<ReplicaUnit> units(PipelineRequest request, PlanDiagnostics diagnostics) {
        StageGrouping grouping = new StageGrouping(request.stages(), diagnostics);
        grouping.joinByProcess();
        grouping.joinFused(request.fusedStages());
        List<ReplicaUnit> units = grouping.sharedProcesses();
        for (Stage stage : request.stages()) {
            if (stage.tpSize() > 1) {
                units.add(new ReplicaUnit(processOf(stage), List.of(stage)));
            }
        }
        return units;
    }

    private void joinByProcess() {
        Map<String, Integer> firstInProcess = new HashMap<>();
        for (int i = 0; i < stages.size(); i++) {
            Stage stage = stages.get(i);
            if (stage.tpSize() > 1) {
                continue;
            }
            if (stage.process().isEmpty()) {
                diagnostics.refuse(
                        ReplicaUnit.key(stage, "process"),
                        "stage " + quote(stage.name()) + " names no process, which only a TP stage may leave out; add "
                                + quote("process: " + stage.name()) + ", or name a process to share");
            }
            Integer first = firstInProcess.putIfAbsent(processOf(stage), i);
            if (first != null) {
                join(first, i);
            }
        }
    }

    private void joinFused(List<List<String>> fusedStages) {
        Map<String, Integer> indexOf = new LinkedHashMap<>();
        stages.forEach(stage -> indexOf.put(stage.name(), indexOf.size()));
        Suggestions suggestions = new Suggestions();
        for (int row = 0; row < fusedStages.size(); row++) {
            List<Integer> members = new ArrayList<>();
            for (String name : fusedStages.get(row)) {
                Integer index = indexOf.get(name);
                if (index == null) {
                    diagnostics.refuse(
                            "fused_stages." + row,
                            "fused_stages names " + quote(name) + ", which is not a stage; "
                                    + suggestions.among(name, indexOf.keySet(), "add it to stages, or remove it here"));
                } else if (stages.get(index).tpSize() > 1) {
                    diagnostics.warn(
                            "stage " + quote(name) + " is not fused, since a TP stage has processes of its own; "
                                    + "remove it from fused_stages");
                } else {
                    members.add(index);
                }
            }
            members.forEach(member -> join(members.getFirst(), member));
        }
    }

    private List<ReplicaUnit> sharedProcesses() {
        Map<Integer, List<Stage>> components = new LinkedHashMap<>();
        for (int i = 0; i < stages.size(); i++) {
            if (stages.get(i).tpSize() == 1) {
                components.computeIfAbsent(root(i), _ -> new ArrayList<>()).add(stages.get(i));
            }
        }
        Set<String> taken = new HashSet<>();
        List<ReplicaUnit> units = new ArrayList<>();
        for (List<Stage> members : components.values()) {
            String base = baseName(members);
            String name = base;
            for (int suffix = 2; !taken.add(name); suffix++) {
                name = base + "_" + suffix;
            }
            units.add(new ReplicaUnit(name, members));
        }
        return units;
    }

    private static String baseName(List<Stage> members) {
        String first = processOf(members.getFirst());
        return members.stream().map(StageGrouping::processOf).allMatch(first::equals)
                ? first
                : members.stream().map(Stage::name).collect(joining("_", "fused_", ""));
    }

    private static String processOf(Stage stage) {
        return stage.process().orElse(stage.name());
    }

    private void join(int a, int b) {
        int root = root(a);
        parent[root(b)] = root;
    }

    private int root(int index) {
        int node = index;
        while (parent[node] != node) {
            parent[node] = parent[parent[node]];
            node = parent[node];
        }
        return node;
    }
}

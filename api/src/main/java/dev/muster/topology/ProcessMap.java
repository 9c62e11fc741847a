package dev.muster.topology;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;

/** The processes of a pipeline. They make up its world: a process's index is its rank. Immutable. */
public final class ProcessMap {
    private record Copy(String stage, OptionalInt replica) {}

    private final List<PlannedProcess> processes;
    private final double memoryLimit;
    private final List<String> warnings;
    private final Map<Copy, StageGroup> groupOfCopy;
    private final List<StageGroup> groups;
    private final List<GpuBudget> gpus;

    private ProcessMap(Builder builder) {
        processes = List.copyOf(builder.processes);
        memoryLimit = builder.memoryLimit;
        warnings = List.copyOf(builder.warnings);
        groupOfCopy = groupsOf(processes);
        groups = List.copyOf(groupOfCopy.values());
        gpus = budgetsOf(processes);
    }

    /** Returns a builder, for a {@link ProcessTopology} to state its result with. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the number of processes. */
    public int worldSize() {
        return processes.size();
    }

    /** Returns the processes by rank. */
    public List<PlannedProcess> processes() {
        return processes;
    }

    /** Returns the process of a rank; one outside the world is an {@link IllegalArgumentException}. */
    public PlannedProcess process(int rank) {
        if (rank < 0 || rank >= worldSize()) {
            throw new IllegalArgumentException(
                    "rank " + rank + " is outside the world, whose ranks are 0 to " + (worldSize() - 1));
        }
        return processes.get(rank);
    }

    /** Returns the group of every copy of every stage, in the order of their first ranks. */
    public List<StageGroup> groups() {
        return groups;
    }

    /**
     * Returns the group in which a rank runs a stage.
     *
     * @throws IllegalArgumentException if the rank does not run that stage
     */
    public StageGroup group(String stage, int rank) {
        PlannedProcess process = process(rank);
        StageGroup group = groupOfCopy.get(new Copy(stage, process.replica()));
        if (group == null || !group.members().contains(rank)) {
            throw new IllegalArgumentException("rank " + rank + " does not run the stage '" + stage + "'; its process '"
                    + process.name() + "' runs " + process.stages());
        }
        return group;
    }

    /** Returns the GPUs that have a process or one of its workers, by ascending id. */
    public List<GpuBudget> gpus() {
        return gpus;
    }

    /** Returns the most that the memory fractions on one GPU were allowed to add up to. */
    public double memoryLimit() {
        return memoryLimit;
    }

    /** Returns what the planner allowed although it is probably not meant. */
    public List<String> warnings() {
        return warnings;
    }

    @Override
    public String toString() {
        return processes.toString();
    }

    private static Map<Copy, StageGroup> groupsOf(List<PlannedProcess> processes) {
        Map<Copy, List<Integer>> members = new LinkedHashMap<>();
        for (int rank = 0; rank < processes.size(); rank++) {
            PlannedProcess process = processes.get(rank);
            for (String stage : process.stages()) {
                List<Integer> ranks =
                        members.computeIfAbsent(new Copy(stage, process.replica()), _ -> new ArrayList<>());
                if (process.tpRank().orElse(0) != ranks.size()) {
                    throw new IllegalArgumentException("process '" + process.name() + "' must have tp rank "
                            + ranks.size() + ", as that many processes before it run the stage '" + stage + "'");
                }
                ranks.add(rank);
            }
        }
        Map<Copy, StageGroup> groups = new LinkedHashMap<>();
        members.forEach((copy, ranks) -> groups.put(copy, new StageGroup(copy.stage(), copy.replica(), ranks)));
        return groups;
    }

    private static List<GpuBudget> budgetsOf(List<PlannedProcess> processes) {
        Map<Integer, List<Integer>> tenants = new TreeMap<>();
        for (int rank = 0; rank < processes.size(); rank++) {
            Set<Integer> held = new HashSet<>(processes.get(rank).runtimeGpuIds());
            processes.get(rank).gpuId().ifPresent(held::add);
            for (int gpuId : held) {
                tenants.computeIfAbsent(gpuId, _ -> new ArrayList<>()).add(rank);
            }
        }
        List<GpuBudget> budgets = new ArrayList<>();
        tenants.forEach((gpuId, ranks) -> {
            // Added as decimals, so that 0.1 and 0.2 make the 0.3 that the user expects.
            BigDecimal total = ranks.stream()
                    .map(rank -> BigDecimal.valueOf(
                            processes.get(rank).memoryFraction().orElse(0)))
                    .reduce(BigDecimal.ZERO, BigDecimal::add);
            long bytes = ranks.stream()
                    .mapToLong(rank -> processes.get(rank).memoryBytes().orElse(0))
                    .sum();
            budgets.add(new GpuBudget(gpuId, total.doubleValue(), bytes, ranks));
        });
        return List.copyOf(budgets);
    }

    /**
     * Builds a process map. What is inconsistent is an {@link IllegalArgumentException}. Not safe for concurrent use.
     */
    public static final class Builder {
        private final List<PlannedProcess> processes = new ArrayList<>();
        private final Set<String> names = new HashSet<>();
        private final List<String> warnings = new ArrayList<>();
        private double memoryLimit = 1;

        private Builder() {}

        /** Adds the process of the next rank. A TP stage's processes come in the order of their tp ranks. */
        public Builder process(PlannedProcess process) {
            if (!names.add(process.name())) {
                throw new IllegalArgumentException("two processes are named '" + process.name() + "'");
            }
            processes.add(process);
            return this;
        }

        /** Records the limit that the planner held the GPUs to; 1 unless set. */
        public Builder memoryLimit(double fraction) {
            memoryLimit = TopologyChecks.fraction("memoryLimit", fraction);
            return this;
        }

        /** Adds a warning of one line. */
        public Builder warning(String text) {
            warnings.add(text);
            return this;
        }

        /** Returns the map, once it has a process. */
        public ProcessMap build() {
            if (processes.isEmpty()) {
                throw new IllegalArgumentException("a pipeline needs at least one process");
            }
            return new ProcessMap(this);
        }
    }
}

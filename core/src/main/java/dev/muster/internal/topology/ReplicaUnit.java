package dev.muster.internal.topology;

import dev.muster.topology.Stage;
import java.math.BigDecimal;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/** The stages that are replicated together: those that share one process, or one TP stage with all its processes. */
record ReplicaUnit(String name, List<Stage> stages) {
    /** Returns the number of processes in one copy. */
    int width() {
        return stages.getFirst().tpSize();
    }

    /** Returns the stages that name a GPU. */
    List<Stage> gpuStages() {
        return stages.stream().filter(stage -> !stage.gpuIds().isEmpty()).toList();
    }

    /** Returns the stages that use the process's GPU: all of them if only {@code replica_devices} gives it one. */
    List<Stage> gpuUsers() {
        List<Stage> named = gpuStages();
        return named.isEmpty() ? stages : named;
    }

    /**
     * Returns the sum of the memory fractions of the stages on the GPU. They are added as decimals, so that 0.1 and 0.2
     * make the 0.3 that the user expects.
     */
    OptionalDouble memoryFraction() {
        return gpuUsers().stream()
                .flatMapToDouble(stage -> stage.memoryFraction().stream())
                .mapToObj(BigDecimal::valueOf)
                .reduce(BigDecimal::add)
                .map(sum -> OptionalDouble.of(sum.doubleValue()))
                .orElse(OptionalDouble.empty());
    }

    /** Returns the sum of the budgets that the stages on the GPU state in bytes. */
    OptionalLong memoryBytes() {
        return gpuUsers().stream()
                .flatMapToLong(stage -> stage.memoryBytes().stream())
                .reduce(Long::sum);
    }

    static boolean hasBudget(Stage stage) {
        return stage.memoryFraction().isPresent() || stage.memoryBytes().isPresent();
    }

    /** Returns the path of a setting of the first stage, for a problem that concerns the unit. */
    String key(String setting) {
        return key(stages.getFirst(), setting);
    }

    static String key(Stage stage, String setting) {
        return "stages." + stage.name() + "." + setting;
    }
}

package dev.muster.internal.deployment;

import static dev.muster.internal.deployment.Spelling.quote;

import dev.muster.topology.Stage;
import java.util.Optional;
import java.util.OptionalLong;

/** The settings of one stage, merged from the files that have been read so far. */
final class MergedStage {
    private final String name;

    /** All settings that apply to the stage. */
    private StageSettings settings = StageSettings.NONE;

    /** The same without {@code shared} and {@code total_reserve_bytes}. */
    private StageSettings basic = StageSettings.NONE;

    /** What the file that is being read says in the stage's own entries. */
    private StageSettings inThisFile = StageSettings.NONE;

    MergedStage(String name) {
        this.name = name;
    }

    void startFile() {
        inThisFile = StageSettings.NONE;
    }

    /** Takes one of the stage's own entries. */
    void add(StageSettings entry) {
        settings = entry.over(settings);
        basic = entry.withoutBytes().over(basic);
        inThisFile = entry.over(inThisFile);
    }

    /** Takes a file's {@code shared} settings, which win over earlier files but not over that file's own entries. */
    void addShared(StageSettings shared) {
        settings = inThisFile.over(shared.over(settings));
    }

    Stage toStage() {
        return settings.toStage(name);
    }

    boolean isBasic() {
        return settings.equals(basic);
    }

    Stage toBasicStage() {
        return basic.toStage(name);
    }

    /** Warns of settings that do not go together, once all files are read. */
    void check(OptionalLong gpuMemory, DeploymentReport report) {
        String key = "stages." + name;
        if (settings.runtimeGpuIds().value().isPresent()
                && !settings.childProcesses().value().orElse(false)) {
            report.warn(
                    key + ".runtime_gpu_ids",
                    "stage " + quote(name) + " has runtime_gpu_ids, which SGLang-Omni refuses unless the stage may "
                            + "start workers; add allow_child_processes: true");
        }
        settings.kvCacheBytes()
                .value()
                .flatMap(kv -> kvCacheFault(kv, gpuMemory))
                .ifPresent(
                        fault -> report.warn(key, "the engine.kv_cache_bytes of stage " + quote(name) + " " + fault));
    }

    private Optional<String> kvCacheFault(long kvCache, OptionalLong gpuMemory) {
        Optional<Double> fraction = settings.fraction().value();
        if (fraction.isEmpty() && settings.bytes().value().isEmpty()) {
            return Optional.of("is not counted on its GPU, since it leaves out the weights; set total_reserve_bytes");
        }
        return settings.bytes()
                .value()
                .or(() -> fraction.filter(_ -> gpuMemory.isPresent())
                        .map(share -> (long) (share * gpuMemory.getAsLong())))
                .filter(budget -> kvCache > budget)
                .map(budget -> "is " + Spelling.size(kvCache) + ", above the stage's whole budget of "
                        + Spelling.size(budget) + "; lower the one, or raise the other");
    }
}

package dev.muster.internal.join;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.util.Optional;

/** A launcher, and the variables in which it tells a process who it is. Launchers nest; the innermost is first here. */
enum LauncherVariables {
    /** Also {@code muster run}, and whoever sets these variables by hand. */
    TORCHRUN("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    OPEN_MPI(
            "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    /** Also {@code srun --mpi=pmi2}, which sets the first two only. */
    MPICH("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    /** A batch script has {@code SLURM_PROCID} too, but only a step has its size. */
    SRUN("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE");

    private final String rank;
    private final String size;
    private final String localRank;
    private final String localSize;

    LauncherVariables(String rank, String size, String localRank, String localSize) {
        this.rank = rank;
        this.size = size;
        this.localRank = localRank;
        this.localSize = localSize;
    }

    Setting<Integer> rank() {
        return Setting.ofInt(rank, 0, Integer.MAX_VALUE);
    }

    Setting<Integer> size() {
        return Setting.ofInt(size, 1, Integer.MAX_VALUE);
    }

    Setting<Integer> localRank() {
        return Setting.ofInt(localRank, 0, Integer.MAX_VALUE);
    }

    /** Returns whether the launcher says that it started all its processes on this host. */
    boolean isOnOneHost(Settings settings) {
        // As text, because Slurm lists the nodes' counts: "3,1" or "2(x4)".
        Optional<String> here = text(settings, localSize);
        return here.isPresent() && here.equals(text(settings, size));
    }

    /** Returns whether the variables come with others that only the launcher itself sets, and no script or pod would. */
    boolean isCertain(Settings settings) {
        return switch (this) {
            case TORCHRUN ->
                text(settings, "ROLE_WORLD_SIZE")
                        .or(() -> text(settings, "TORCHELASTIC_RUN_ID"))
                        .isPresent();
            case MPICH -> text(settings, localRank).isPresent();
            case OPEN_MPI, SRUN -> true;
        };
    }

    /** Returns the rank and the size as they are set, for a message. */
    String describe(Settings settings) {
        return text(settings, rank).map(value -> rank + "=" + value + " ").orElse("") + size + "="
                + text(settings, size).orElse("");
    }

    static Optional<String> text(Settings settings, String variable) {
        return settings.get(Setting.ofString(variable));
    }
}

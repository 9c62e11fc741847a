package dev.muster.internal.join;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.util.List;
import java.util.Optional;

/** Which rank a process is, among how many, and which among those on its node. */
public record Identity(int rank, int worldSize, int localRank) {
    /** The identity of a process that no launcher started. */
    public static final Identity ALONE = new Identity(0, 1, 0);

    /** Innermost first, because launchers nest. {@code muster run} sets torchrun's variables. */
    private static final List<Launcher> LAUNCHERS = List.of(
            new Launcher("RANK", "WORLD_SIZE", "LOCAL_RANK"),
            new Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
            new Launcher("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
            new Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"));

    public Identity {
        if (worldSize < 1 || rank < 0 || rank >= worldSize) {
            throw new IllegalArgumentException(
                    "rank " + rank + " is not in a world of " + worldSize + "; ranks run from 0 to the size less 1");
        }
    }

    /** Returns the identity that a launcher gave this process, if one started it. */
    public static Optional<Identity> fromLauncher(Settings settings) {
        return LAUNCHERS.stream()
                .flatMap(launcher -> launcher.read(settings).stream())
                .findFirst();
    }

    /** srun sets MPICH's rank but not its local rank, and so does a script that exports {@code RANK} under either. */
    private static int localRank(int rank, int worldSize, Settings settings) {
        return LAUNCHERS.stream()
                .filter(launcher -> settings.get(launcher.size()).equals(Optional.of(worldSize))
                        && settings.get(launcher.rank()).equals(Optional.of(rank)))
                .flatMap(launcher -> settings.get(launcher.localRank()).stream())
                .findFirst()
                .orElse(rank);
    }

    private record Launcher(Setting<Integer> rank, Setting<Integer> size, Setting<Integer> localRank) {
        Launcher(String rank, String size, String localRank) {
            this(
                    Setting.ofInt(rank, 0, Integer.MAX_VALUE),
                    Setting.ofInt(size, 1, Integer.MAX_VALUE),
                    Setting.ofInt(localRank, 0, Integer.MAX_VALUE));
        }

        /** The size tells the launcher: a batch script has {@code SLURM_PROCID} too, but only a step has its size. */
        Optional<Identity> read(Settings settings) {
            return settings.get(size).map(worldSize -> {
                int number = settings.get(rank)
                        .orElseThrow(() -> new IllegalArgumentException(
                                size + " is set but " + rank + " is not; set both or neither"));
                return new Identity(number, worldSize, Identity.localRank(number, worldSize, settings));
            });
        }
    }
}

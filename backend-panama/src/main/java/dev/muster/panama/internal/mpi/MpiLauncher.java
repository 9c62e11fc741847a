package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.library.Installations;
import dev.muster.panama.internal.library.Library;
import dev.muster.panama.internal.library.LibraryFinder;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The MPI launcher that started this process, as its variables tell. Only a library of the launcher's family can talk to
 * it; with another, each process believes itself alone.
 *
 * @param family the family of library to look for
 * @param processes the size of the job
 */
record MpiLauncher(MpiAbi family, int processes) {
    static final Setting<Path> LIBRARY = Setting.ofPath("MUSTER_MPI_LIBRARY");

    private static final Setting<Integer> OPEN_MPI_SIZE = size("OMPI_COMM_WORLD_SIZE");
    private static final Setting<Integer> PMI_SIZE = size("PMI_SIZE");
    private static final Setting<Integer> SLURM_SIZE = size("SLURM_STEP_NUM_TASKS");
    private static final Setting<String> HYDRA = Setting.ofString("MPI_LOCALRANKID");
    private static final Setting<String> PMIX = Setting.ofString("PMIX_RANK");
    private static final Setting<String> INNER_LAUNCHER = Setting.ofString("WORLD_SIZE");
    private static final Setting<String> INNER_RANK = Setting.ofString("RANK");
    private static final Setting<String> STORE = Setting.ofString("MASTER_ADDR");

    /** The programs that are the parents of ranks, on the first host and on the others. */
    private static final Set<String> DAEMONS =
            Set.of("prterun", "prte", "prted", "orterun", "orted", "hydra_pmi_proxy");

    private static Setting<Integer> size(String variable) {
        return Setting.ofInt(variable, 1, Integer.MAX_VALUE);
    }

    /** Returns the launcher, or throws {@link UnavailableException} if this process is no rank of an MPI job. */
    static MpiLauncher of(Settings settings) {
        MpiLauncher launcher = mpirun(settings)
                .or(() -> srun(settings))
                .orElseThrow(() -> new UnavailableException("no MPI launcher started this process"));
        // A script that exports only the size of this very job has started nothing.
        if (settings.get(INNER_LAUNCHER)
                .filter(size -> settings.get(INNER_RANK).isPresent() || !size.equals("" + launcher.processes()))
                .isPresent()) {
            throw new UnavailableException(
                    INNER_LAUNCHER + " is set, so this process counts as started by another launcher inside MPI's");
        }
        return launcher;
    }

    private static Optional<MpiLauncher> mpirun(Settings settings) {
        return settings.get(OPEN_MPI_SIZE)
                .map(size -> new MpiLauncher(MpiAbi.OPEN_MPI, size))
                .or(() -> settings.get(HYDRA).flatMap(_ -> pmi(settings)));
    }

    /** A cluster may give every job PMI, whether or not it has an MPI to match, so naming a store opts out. */
    private static Optional<MpiLauncher> srun(Settings settings) {
        if (settings.get(STORE).isPresent()) {
            return Optional.empty();
        }
        return pmi(settings)
                .or(() -> settings.get(PMIX)
                        .flatMap(_ -> settings.get(SLURM_SIZE))
                        .map(size -> new MpiLauncher(MpiAbi.OPEN_MPI, size)));
    }

    private static Optional<MpiLauncher> pmi(Settings settings) {
        return settings.get(PMI_SIZE).map(size -> new MpiLauncher(MpiAbi.MPICH, size));
    }

    /** Loads the library of this launcher's own installation if it can be told, else any of its family. */
    Library load(Settings settings) {
        LibraryFinder finder = switch (family) {
            case OPEN_MPI -> new LibraryFinder(LIBRARY, "libmpi.so.40");
            case MPICH -> new LibraryFinder(LIBRARY, "libmpi.so.12", "libmpich.so.12");
        };
        List<Path> preferred = Stream.concat(
                        daemon().map(Installations::ofProgram).orElse(List.of()).stream(),
                        Installations.ofCommand("mpirun", settings).stream())
                .distinct()
                .toList();
        try (SignalHandlerGuard _ = new SignalHandlerGuard()) {
            return finder.load(settings, preferred);
        }
    }

    private static Optional<Path> daemon() {
        return Stream.iterate(
                        ProcessHandle.current().parent(), Optional::isPresent, p -> p.flatMap(ProcessHandle::parent))
                .flatMap(ancestor -> ancestor.flatMap(process -> process.info().command()).stream())
                .map(Path::of)
                .filter(program -> DAEMONS.stream().anyMatch(program::endsWith))
                .findFirst();
    }
}

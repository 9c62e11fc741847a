package dev.muster.internal.join;

import dev.muster.mapping.RankMap;
import dev.muster.provider.Settings;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the launchers around a process say of it. The innermost decides. But variables are inherited, and those of a pod
 * or a batch script look like an inner launcher's, so a choice that may be wrong is refused or reported.
 */
public final class LauncherEnvironment {
    private final Settings settings;

    /** Those whose size is set, innermost first. */
    private final List<LauncherVariables> present;

    public LauncherEnvironment(Settings settings) {
        this.settings = settings;
        boolean shell = SlurmInteractiveShell.surrounds(settings);
        present = Stream.of(LauncherVariables.values())
                .filter(launcher -> settings.get(launcher.size()).isPresent())
                .filter(launcher -> !(shell && isOfSlurm(launcher)))
                .toList();
    }

    private boolean isOfSlurm(LauncherVariables launcher) {
        return launcher == LauncherVariables.SRUN
                || (launcher == LauncherVariables.MPICH && !launcher.isCertain(settings));
    }

    /** Returns whether a launcher says that it started all ranks of a world on this host. */
    public static boolean isOnOneHost(Settings settings, int worldSize) {
        return ofSize(settings, worldSize).anyMatch(launcher -> launcher.isOnOneHost(settings));
    }

    /** Returns whether a launcher of a world of this size gave this process another rank than 0. */
    public static boolean denyRankZero(Settings settings, int worldSize) {
        return ofSize(settings, worldSize)
                .flatMap(launcher ->
                        LauncherVariables.text(settings, launcher.rank().variable()).stream())
                .anyMatch(rank -> !rank.equals("0"));
    }

    /** Reads the sizes as text, since a rank that was given outright is not refused for variables that it never uses. */
    private static Stream<LauncherVariables> ofSize(Settings settings, int worldSize) {
        return Stream.of(LauncherVariables.values())
                .filter(launcher -> LauncherVariables.text(
                                settings, launcher.size().variable())
                        .equals(Optional.of(String.valueOf(worldSize))));
    }

    /**
     * Returns the identity that a launcher gave this process, if one started it.
     *
     * @throws IllegalArgumentException if the variables are incomplete, or would split a job into worlds of one
     */
    public Optional<RankIdentity> identity() {
        refusePmiPort();
        if (present.isEmpty()) {
            return Optional.empty();
        }
        LauncherVariables inner = present.getFirst();
        int size = size(inner);
        if (size == 1 && !inner.isCertain(settings)) {
            outer().findFirst().ifPresent(outer -> {
                throw new IllegalArgumentException(disagreement(inner, outer) + ", and would make each of its processes"
                        + " a world of one; " + remedy(inner) + ", or give the rank with JoinOptions.worldRank");
            });
        }
        int rank = rank();
        return Optional.of(new RankIdentity(
                rank,
                size,
                agreeing()
                        .flatMap(launcher -> localRank(launcher).stream())
                        .findFirst()
                        .orElse(rank)));
    }

    /** With this option MPICH's launcher sets no size, and {@code PMI_ID} is not promised to be the rank. */
    private void refusePmiPort() {
        if (present.stream().allMatch(LauncherVariables.SRUN::equals)
                && LauncherVariables.text(settings, "PMI_PORT").isPresent()
                && LauncherVariables.text(settings, "PMI_ID").isPresent()) {
            throw new IllegalArgumentException("PMI_ID and PMI_PORT are set but PMI_RANK and PMI_SIZE are not, so this"
                    + " process cannot tell its rank; start it without mpirun's -pmi-port, or set RANK and WORLD_SIZE");
        }
    }

    /** A script that exports the size alone leaves the rank to a launcher of that size. */
    private int rank() {
        LauncherVariables inner = present.getFirst();
        return sameSize()
                .flatMap(launcher -> settings.get(launcher.rank()).stream())
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(inner.size() + " is set but " + inner.rank() + " is not"
                        + outer().findFirst()
                                .map(outer -> ", and " + disagreement(inner, outer))
                                .orElse("")
                        + "; set both or neither"));
    }

    /** Returns what is worth a warning. Each entry is a sentence without its stop. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        if (present.isEmpty()) {
            Stream.of("RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
                    .flatMap(name -> LauncherVariables.text(settings, name).filter(rank -> !rank.equals("0")).stream()
                            .map(rank ->
                                    name + "=" + rank + " is set without a size, so this process is a world of one;"
                                            + " set RANK and WORLD_SIZE if it is part of a job"))
                    .forEach(warnings::add);
            return warnings;
        }
        LauncherVariables inner = present.getFirst();
        if (size(inner) == 1 || !inner.isCertain(settings)) {
            List<LauncherVariables> agreeing = agreeing().toList();
            // A launcher may start its own daemons through the next, so only the nearest one is compared.
            outer().findFirst()
                    .filter(outer -> !agreeing.contains(outer))
                    .ifPresent(outer ->
                            warnings.add(disagreement(inner, outer) + ", and the former is used; " + remedy(inner)));
        }
        List<LauncherVariables> local =
                agreeing().filter(launcher -> localRank(launcher).isPresent()).toList();
        if (local.size() > 1 && !localRank(local.getFirst()).equals(localRank(local.get(1)))) {
            warnings.add(describeLocalRank(local.getFirst()) + " disagrees with " + describeLocalRank(local.get(1))
                    + ", and the former is used; unset it if it is inherited");
        }
        return warnings;
    }

    /**
     * Returns what may explain a join that has failed. An inherited {@code RANK=0} is right on the launcher's first process,
     * yet that one may be the first to fail, and the launcher then ends those that know better.
     */
    public List<String> explanations() {
        List<String> warnings = warnings();
        if (!warnings.isEmpty() || present.isEmpty() || present.getFirst().isCertain(settings)) {
            return warnings;
        }
        LauncherVariables inner = present.getFirst();
        return outer().findFirst()
                .filter(_ -> inner == LauncherVariables.TORCHRUN
                        && settings.get(inner.rank()).equals(Optional.of(0)))
                .map(outer -> List.of("RANK=0 does not come from the launcher; if its other processes have inherited it"
                        + " too, it disagrees with their " + outer.rank()))
                .orElse(List.of());
    }

    /**
     * Returns the GPU of a rank under a plan. The plan fills its nodes with consecutive ranks. Where the launcher has dealt
     * them out otherwise, that would give two ranks of a host one GPU, so the launcher's local rank picks among the node's
     * GPUs. A plan of several nodes that runs on one host is a rehearsal, and keeps its GPUs.
     */
    public int gpuId(RankMap map, int rank) {
        Optional<LauncherVariables> source =
                agreeing().filter(launcher -> localRank(launcher).isPresent()).findFirst();
        int local = source.flatMap(this::localRank).orElse(map.localRank(rank));
        if (source.isEmpty()
                || local == map.localRank(rank)
                || map.nodeRank(map.worldSize() - 1) == 0
                || isOnOneHost(settings, map.worldSize())) {
            return map.gpuId(rank);
        }
        // One set by hand may be 0 in every container of a host, and a host may have several torchruns.
        boolean certain = agreeing()
                .anyMatch(other -> other != LauncherVariables.TORCHRUN
                        && other.isCertain(settings)
                        && localRank(other).equals(Optional.of(local)));
        boolean follows = certain && local < map.worldSize() && map.nodeRank(local) == 0;
        int gpuId = map.gpuId(follows ? local : rank);
        System.getLogger("dev.muster")
                .log(
                        Level.WARNING,
                        "The plan makes rank " + rank + " local rank " + map.localRank(rank) + " of node "
                                + map.nodeRank(rank) + ", but " + describeLocalRank(source.get()) + ". "
                                + (follows
                                        ? "It takes GPU " + gpuId + " in place of " + map.gpuId(rank)
                                        : "It keeps GPU " + gpuId + ", which another rank of its host may have too")
                                + ", and groups that the plan keeps within a node may cross hosts. Give each host the"
                                + " plan's number of consecutive ranks: `srun --ntasks-per-node N -m block`, or `mpirun"
                                + " --map-by ppr:N:node`");
        return gpuId;
    }

    /** Returns the launchers outside the innermost that started several processes. */
    private Stream<LauncherVariables> outer() {
        return present.stream().skip(1).filter(launcher -> size(launcher) > 1);
    }

    private Stream<LauncherVariables> sameSize() {
        return present.stream().filter(launcher -> size(launcher) == size(present.getFirst()));
    }

    /** Returns the launchers that describe the chosen world: one may know a local rank that another does not. */
    private Stream<LauncherVariables> agreeing() {
        return sameSize().filter(launcher -> settings.get(launcher.rank()).equals(Optional.of(rank())));
    }

    private int size(LauncherVariables launcher) {
        return settings.get(launcher.size()).orElseThrow();
    }

    private Optional<Integer> localRank(LauncherVariables launcher) {
        return settings.get(launcher.localRank());
    }

    private String describeLocalRank(LauncherVariables launcher) {
        return launcher.localRank() + "=" + localRank(launcher).orElseThrow();
    }

    private String disagreement(LauncherVariables inner, LauncherVariables outer) {
        return inner.describe(settings) + " disagrees with the launcher's " + outer.describe(settings);
    }

    private static String remedy(LauncherVariables inner) {
        return "unset " + inner.rank() + " and " + inner.size() + " if they are inherited";
    }
}

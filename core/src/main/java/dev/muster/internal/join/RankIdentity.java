package dev.muster.internal.join;

import dev.muster.provider.Settings;
import java.util.Optional;

/** Which rank a process is, among how many, and which among those on its node. */
public record RankIdentity(int rank, int worldSize, int localRank) {
    /** The identity of a process that no launcher started. */
    public static final RankIdentity ALONE = new RankIdentity(0, 1, 0);

    public RankIdentity {
        if (worldSize < 1 || rank < 0 || rank >= worldSize) {
            throw new IllegalArgumentException(
                    "rank " + rank + " is not in a world of " + worldSize + "; ranks run from 0 to the size less 1");
        }
    }

    /** Returns the identity that a launcher gave this process, if one started it. */
    public static Optional<RankIdentity> fromLauncher(Settings settings) {
        return new LauncherEnvironment(settings).identity();
    }
}

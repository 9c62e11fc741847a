package dev.muster.internal.access;

import dev.muster.Rank;
import dev.muster.internal.join.World;
import dev.muster.provider.RankContext;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Reaches into a {@link Rank} from outside its package, which a method could only do by being API. */
public final class Ranks {
    private static final VarHandle WORLD = findWorld();

    private Ranks() {}

    /** Returns what providers see of a rank: its settings, and a place for resources that are closed with it. */
    public static RankContext context(Rank rank) {
        return (World) WORLD.get(rank);
    }

    private static VarHandle findWorld() {
        try {
            return MethodHandles.privateLookupIn(Rank.class, MethodHandles.lookup())
                    .findVarHandle(Rank.class, "world", World.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Rank has no field 'world'", e);
        }
    }
}

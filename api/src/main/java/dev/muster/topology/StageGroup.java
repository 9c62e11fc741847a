package dev.muster.topology;

import java.util.List;
import java.util.OptionalInt;

/** The processes that run one copy of a stage together, from {@link ProcessMap#group}. Immutable. */
public final class StageGroup {
    private final String stage;
    private final OptionalInt replica;
    private final List<Integer> members;

    StageGroup(String stage, OptionalInt replica, List<Integer> members) {
        this.stage = stage;
        this.replica = replica;
        this.members = List.copyOf(members);
    }

    /** Returns the stage's name. */
    public String stage() {
        return stage;
    }

    /** Returns which copy this is, if there are several. */
    public OptionalInt replica() {
        return replica;
    }

    /** Returns the processes' world ranks, by tp rank; just one unless it is a TP stage. */
    public List<Integer> members() {
        return members;
    }

    /** Returns a name that tells the copies apart, such as {@code thinker} or {@code talker@r1}. */
    public String name() {
        return replica.isPresent() ? stage + "@r" + replica.getAsInt() : stage;
    }

    @Override
    public String toString() {
        return name() + members;
    }
}

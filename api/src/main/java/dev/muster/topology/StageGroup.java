package dev.muster.topology;

import java.util.List;
import java.util.OptionalInt;

/**
 * The processes that run one copy of a stage together.
 *
 * @param stage the stage's name
 * @param replica which copy this is, if there are several
 * @param members the processes' world ranks, by tp rank; just one unless it is a TP stage
 */
public record StageGroup(String stage, OptionalInt replica, List<Integer> members) {
    /** Copies the list. */
    public StageGroup {
        members = List.copyOf(members);
    }

    /** Returns a name that tells the copies apart, such as {@code thinker} or {@code talker@r1}. */
    public String name() {
        return replica.isPresent() ? stage + "@r" + replica.getAsInt() : stage;
    }
}

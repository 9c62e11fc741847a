package dev.muster.collective;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.List;

/** What all members know of a collective call, and so what an algorithm may be chosen by. Muster implements it. */
public interface CallShape {
    /** Returns what the call does. */
    Operation operation();

    /** Returns the type of the elements. */
    DataType type();

    /** Returns the reduction; {@code SUM} in an operation that has none. */
    ReduceOp reduceOp();

    /** Returns the number of members, which is at least two. */
    int members();

    /** Returns whether the caller gave a count for each member. */
    boolean isUneven();

    /**
     * Returns the number of elements in the larger buffer. In an uneven all-to-all, where members do not know each
     * other's counts, it is 0.
     */
    long count();

    /** Returns the size of the larger buffer. */
    default long bytes() {
        return count() * type().bytes();
    }

    /**
     * Returns the members of each host in rank order, with the hosts in the order of their first members. It is empty
     * unless the group has two levels: shared memory within its hosts, and a network between them.
     */
    List<List<Integer>> hosts();
}

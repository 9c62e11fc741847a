package dev.muster.cli.internal.rehearse;

import dev.muster.Communicator;
import dev.muster.cli.internal.rehearse.sharded.MatrixCollectives;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * Sends integers, whose results are known exactly, through a group. It shows that the group has the right members in
 * the right order, also on the axes where a forward pass has nothing to send.
 */
final class GroupProbe {
    private final Communicator group;
    private final MatrixCollectives collectives;
    private final List<String> problems = new ArrayList<>();

    private GroupProbe(Communicator group, MatrixCollectives collectives) {
        this.group = group;
        this.collectives = collectives;
    }

    /** Returns what was wrong on this member. */
    static List<String> problems(Communicator group, MatrixCollectives collectives) {
        GroupProbe probe = new GroupProbe(group, collectives);
        long[] marks = group.members().stream().mapToLong(GroupProbe::mark).toArray();
        long own = marks[group.rank()];
        probe.check("all-gather", own, marks, group::allGather);
        probe.check(
                "all-reduce",
                own,
                new long[] {Arrays.stream(marks).sum()},
                (from, to) -> group.allReduce(from, to, ReduceOp.SUM));
        return probe.problems;
    }

    /**
     * Returns the value that a rank contributes. It is never zero and not linear in the rank, so that a group with the
     * wrong members is unlikely to give the right sum.
     */
    private static long mark(int rank) {
        return (rank + 1L) * (rank + 1L);
    }

    private void check(String operation, long own, long[] expected, BiConsumer<Buffer, Buffer> call) {
        long[] actual = new long[expected.length];
        collectives.call(Buffer.wrap(new long[] {own}), Buffer.wrap(actual), call);
        int wrong = Arrays.mismatch(actual, expected);
        if (wrong >= 0) {
            problems.add(operation + " on " + group.name() + " gave rank "
                    + group.members().get(group.rank()) + " " + actual[wrong] + " in place of " + expected[wrong]);
        }
    }
}

package dev.muster.testkit.internal;

import static java.util.stream.Collectors.joining;

import dev.muster.memory.DataType;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** One call by all members of a group: what they ask for, what they give, and what each should get. */
record TestCase(
        CallForm form,
        long count,
        int root,
        List<DataMovement> moves,
        SourceData data,
        ReferenceReduction reference,
        List<MemberOptions> parts) {
    DataType type() {
        return data.type();
    }

    /** Returns the number of elements in a member's source. */
    long sourceCount(int member) {
        long count = 0;
        for (DataMovement move : moves) {
            count = move.reads(member) ? Math.max(count, move.sourcePosition() + move.count()) : count;
        }
        return count;
    }

    /** Returns the number of elements in a member's destination. */
    long destinationCount(int member) {
        long count = 0;
        for (DataMovement move : moves) {
            count = move.to() == member ? Math.max(count, move.destinationPosition() + move.count()) : count;
        }
        return count;
    }

    /** Returns the counts of the chosen moves, as an uneven call takes them. */
    long[] counts(Predicate<DataMovement> chosen) {
        return moves.stream().filter(chosen).mapToLong(DataMovement::count).toArray();
    }

    /** Returns the move that starts and ends at one place if a member works in place. */
    Optional<DataMovement> moveInPlace(int member) {
        return parts.get(member).inPlace()
                ? moves.stream()
                        .filter(move -> move.reads(member) && move.to() == member)
                        .findFirst()
                : Optional.empty();
    }

    @Override
    public String toString() {
        return form + " of " + (form.isUneven() || form.isPointToPoint() ? moves : count) + " " + type()
                + (form.reduces() ? ", " + reference.op() + " (" + reference.accuracy() + ")" : "")
                + ", root " + root + ", " + data.distribution() + " data"
                + IntStream.range(0, parts.size())
                        .mapToObj(member -> "\n  member " + member + ": " + parts.get(member))
                        .collect(joining());
    }
}

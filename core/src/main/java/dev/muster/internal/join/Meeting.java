package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.MusterException;
import dev.muster.provider.UnavailableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A place in the store where the members of a group trade values, round by round. The first member to fail leaves its
 * reason there, and that one reason is what all of them throw.
 */
final class Meeting {
    /** In a larger group only the first member reads each value, and hands them on as one, which saves n² reads. */
    private static final int MOST_READERS = 16;

    private final World world;
    private final String path;
    private final List<Integer> members;
    private final String activity;
    private final @Nullable Meeting earlier;
    private int round;
    private int turn;

    Meeting(World world, String path, List<Integer> members, String activity) {
        this(world, path, members, activity, null);
    }

    private Meeting(World world, String path, List<Integer> members, String activity, @Nullable Meeting earlier) {
        this.world = world;
        this.path = path;
        this.members = members;
        this.activity = activity;
        this.earlier = earlier;
    }

    /**
     * Returns a meeting that follows this one, and that a failure of this one ends too. A member that gives up leaves
     * its values behind, so one that comes later gets through this meeting without noticing.
     */
    Meeting followedBy(String path) {
        return new Meeting(world, path, members, activity, this);
    }

    /** Runs steps that all members take; if they fail on one member, they fail for the same reason on all. */
    <T> T together(Supplier<T> steps) {
        try {
            return steps.get();
        } catch (RuntimeException | LinkageError e) {
            MusterException own = describe(e);
            if (members.size() == 1) {
                throw own;
            }
            byte[] encoded = Wire.lines(Wire.encode(own));
            byte[] first = world.store().putIfAbsent(path + "/failed", encoded);
            throw Arrays.equals(first, encoded) ? own : Wire.decode(Wire.lines(first));
        }
    }

    private MusterException describe(Throwable cause) {
        int self = world.worldRank();
        return switch (cause) {
            case CommunicationException typed -> typed;
            case UnavailableException unavailable ->
                new UnavailableException("on rank " + self + ", " + unavailable.getMessage(), unavailable);
            default ->
                new CommunicationException(
                        Reason.BACKEND, List.of(self), "rank " + self + " could not " + activity + ": " + cause, cause);
        };
    }

    /** Gives every member every member's value, in group order. */
    List<byte[]> share(byte[] value) {
        return trade(String.valueOf(round++), value);
    }

    /** Returns once all members have come this far. */
    void conclude() {
        trade("done", new byte[0]);
    }

    private List<byte[]> trade(String name, byte[] value) {
        if (members.size() == 1) {
            return List.of(value);
        }
        String prefix = path + "/" + name + "-";
        world.store().put(prefix + world.worldRank(), value);
        Patience patience = new Patience(world.timeout());
        boolean bundled = members.size() > MOST_READERS;
        if (bundled && world.worldRank() != members.getFirst()) {
            return new Bundle(await(prefix + "all", members.getFirst(), prefix, patience));
        }
        List<byte[]> values = new ArrayList<>();
        for (int member : members) {
            values.add(await(prefix + member, member, prefix, patience));
        }
        if (bundled) {
            world.store().put(prefix + "all", Bundle.pack(values));
        }
        return values;
    }

    /** Waits for a key that {@code writer} writes, in the round whose values lie under {@code prefix}. */
    private byte[] await(String key, int writer, String prefix, Patience patience) {
        while (true) {
            Optional<byte[]> value = world.store().get(key, patience.slice());
            if (value.isPresent()) {
                return value.get();
            }
            // The others are looked at in turn, so that a slow member does not hide one that will never come.
            int other = members.get(turn++ % members.size());
            // Read first: a rank that has left has written all that it ever will, be it a value or a failure.
            Optional<CommunicationException> departure =
                    departure(writer, key).or(() -> departure(other, prefix + other));
            Optional<byte[]> failure = failure();
            if (failure.isPresent()) {
                throw Wire.decode(Wire.lines(failure.get()));
            }
            if (departure.isPresent()) {
                throw departure.get();
            }
            world.checkOpen();
            Patience.checkInterrupt(world.worldRank(), activity);
            if (patience.isOver()) {
                List<Integer> missing = members.stream()
                        .filter(member -> isMissing(prefix + member))
                        .toList();
                throw patience.timedOut(missing.isEmpty() ? List.of(writer) : missing, activity);
            }
        }
    }

    /** Returns the failure to report if a member has closed or died without writing a key. */
    private Optional<CommunicationException> departure(int member, String key) {
        // In this order, because a rank says that it is leaving before it goes.
        boolean gone = world.isGone(member);
        boolean closed = world.hasLeft(member);
        if (!(gone || closed) || !isMissing(key)) {
            return Optional.empty();
        }
        return Optional.of(new CommunicationException(
                closed ? Reason.PEER_CLOSED : Reason.PEER_DIED,
                List.of(member),
                "rank " + member + (closed ? " closed" : " died") + ", and will not " + activity));
    }

    private Optional<byte[]> failure() {
        Optional<byte[]> own = world.store().get(path + "/failed", Duration.ZERO);
        return own.isPresent() || earlier == null ? own : earlier.failure();
    }

    private boolean isMissing(String key) {
        return world.store().get(key, Duration.ZERO).isEmpty();
    }
}

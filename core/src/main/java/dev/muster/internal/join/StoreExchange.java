package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.MusterException;
import dev.muster.provider.UnavailableException;
import dev.muster.rendezvous.Rendezvous;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An exchange of values among the members of a group, through the store, round by round. The first member to fail
 * leaves its reason there, and that one reason is what all of them throw. An exchange that {@linkplain #conclude
 * concludes} leaves no key behind.
 *
 * <pre>
 * PATH/ROUND-RANK      a member's value
 * PATH/ROUND-all       all values of the round, in a large group
 * PATH/done-RANK       the member has read all that it needs
 * PATH/outcome         written once: the first failure, or that the exchange has concluded
 * PATH/rival           the exchange of the members that list the group in another order; see {@link MemberOrderCheck}
 * COPY/outcome         a member's copy of a conclusion, under a path of its own, which that member removes
 * </pre>
 */
final class StoreExchange {
    /** In a larger group only the first member reads each value, and hands them on as one, which saves n² reads. */
    private static final int MOST_READERS = 16;

    /** How many members a long wait checks for a departure between two of its slices. */
    private static final int CHECKS_PER_SLICE = 2;

    private static final String OUTCOME = "/outcome";
    private static final String DONE = "done";
    private static final String CONCLUDED = "CONCLUDED";

    private final World world;
    private final Rendezvous store;
    private final String name;
    private final String path;
    private final List<Integer> members;
    private final String activity;
    private final RendezvousWait wait;
    private final @Nullable StoreExchange earlier;
    private int round;
    private int turn;

    /** Begins an exchange, which has the world's timeout for all its rounds and for the exchanges that follow it. */
    StoreExchange(World world, String name, List<Integer> members, String activity) {
        this(world, name, members, activity, new RendezvousWait(world.timeout()), null);
    }

    private StoreExchange(
            World world,
            String name,
            List<Integer> members,
            String activity,
            RendezvousWait wait,
            @Nullable StoreExchange earlier) {
        this.world = world;
        this.name = name;
        path = world.epoch().group(name);
        this.members = members;
        this.activity = activity;
        this.wait = wait;
        this.earlier = earlier;
        store = world.store().within(wait.timeLeft());
        turn = members.indexOf(world.worldRank());
    }

    /**
     * Returns an exchange that follows this one, and that a failure of this one ends too. A member that gives up leaves
     * its values behind, so one that comes later gets through this exchange without noticing.
     */
    StoreExchange followedBy(String next, List<Integer> members) {
        return new StoreExchange(world, next, members, activity, wait, this);
    }

    String path() {
        return path;
    }

    Rendezvous store() {
        return store;
    }

    static String firstValueKey(String path, int member) {
        return path + "/0-" + member;
    }

    static String outcomeKey(String path) {
        return path + OUTCOME;
    }

    static String rivalKey(String path) {
        return path + "/rival";
    }

    Duration timeLeft() {
        return wait.timeLeft();
    }

    /** Runs steps that all members take; if they fail on one member, they fail for the same reason on all. */
    <T> T together(Supplier<T> steps) {
        try {
            return steps.get();
        } catch (RuntimeException | LinkageError e) {
            throw announce(describe(e));
        } catch (Error e) {
            try {
                var _ = announce(describe(e));
            } catch (RuntimeException unannounced) {
                e.addSuppressed(unannounced);
            }
            throw e;
        }
    }

    /** Offers a failure as the exchange's outcome, and returns the one that came first. */
    private MusterException announce(MusterException own) {
        if (members.size() == 1) {
            return own;
        }
        List<String> encoded = StoreEncoding.encode(own);
        List<String> first = decide(encoded);
        return isConclusion(first) || Arrays.equals(StoreEncoding.lines(first), StoreEncoding.lines(encoded))
                ? own
                : StoreEncoding.decode(first);
    }

    private List<String> decide(List<String> outcome) {
        return StoreEncoding.lines(store.putIfAbsent(path + OUTCOME, StoreEncoding.lines(outcome)));
    }

    private static boolean isConclusion(List<String> outcome) {
        return outcome.getFirst().equals(CONCLUDED);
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
        return share(value, _ -> {});
    }

    /** Also tells {@code onLongWait}, again and again, which member is awaited once the wait is long. It may throw. */
    List<byte[]> share(byte[] value, IntConsumer onLongWait) {
        if (members.size() == 1) {
            return List.of(value);
        }
        String prefix = prefix(round++);
        store.put(prefix + world.worldRank(), value);
        boolean bundled = members.size() > MOST_READERS;
        if (bundled && !leads()) {
            return new PackedValues(await(prefix + "all", members.getFirst(), prefix, onLongWait));
        }
        List<byte[]> values = awaitAll(prefix, onLongWait);
        if (bundled) {
            store.put(prefix + "all", PackedValues.pack(values));
        }
        return values;
    }

    /**
     * Ends the exchange once all members have come this far. It returns on all of them or on none, even if one gives up
     * at that moment, because a single write decides.
     *
     * @param lastStep what the first member does when all have come and none has yet returned
     * @return the result of that step
     */
    boolean conclude(BooleanSupplier lastStep) {
        store.put(prefix(DONE) + world.worldRank(), new byte[0]);
        return Boolean.parseBoolean((leads() ? lead(lastStep) : follow()).getLast());
    }

    private List<String> lead(BooleanSupplier lastStep) {
        var _ = awaitAll(prefix(DONE), _ -> {});
        List<String> outcome = decide(List.of(CONCLUDED, String.valueOf(lastStep.getAsBoolean())));
        if (!isConclusion(outcome)) {
            throw StoreEncoding.decode(outcome);
        }
        for (int member : members.subList(1, members.size())) {
            store.put(copyPath(member) + OUTCOME, StoreEncoding.lines(outcome));
        }
        tidy(path, keys());
        return outcome;
    }

    private List<String> follow() {
        String copy = copyPath(world.worldRank());
        List<String> outcome;
        try {
            outcome = StoreEncoding.lines(await(copy + OUTCOME, members.getFirst(), prefix(DONE), _ -> {}));
        } catch (RuntimeException e) {
            outcome = decide(StoreEncoding.encode(describe(e)));
            if (!isConclusion(outcome)) {
                // A conclusion is removed only after all its copies are written, so a failure in its place is void.
                outcome = StoreEncoding.lines(
                        store.get(copy + OUTCOME, Duration.ZERO).orElseThrow(() -> e));
                tidy(path, List.of(path + OUTCOME));
            }
        }
        tidy(copy, List.of(copy + OUTCOME));
        return outcome;
    }

    /** Removes the keys of an exchange that all members have left for this one, and returns whether they are gone. */
    boolean removeKeysOf(StoreExchange over) {
        return store.remove(over.path, over.keys());
    }

    void tidy(String place, List<String> keys) {
        try {
            var _ = store.remove(place, keys);
        } catch (MusterException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Old keys stay below " + place, e);
        }
    }

    /** Lists the keys that there can be. Another member is at most one round ahead of this one. */
    private List<String> keys() {
        List<String> keys = new ArrayList<>(List.of(path + OUTCOME, rivalKey(path)));
        for (int number = 0; number <= round; number++) {
            String prefix = prefix(number);
            keys.add(prefix + "all");
            members.forEach(member -> keys.add(prefix + member));
        }
        members.forEach(member -> keys.add(prefix(DONE) + member));
        return keys;
    }

    private boolean leads() {
        return world.worldRank() == members.getFirst();
    }

    private String prefix(int number) {
        return prefix(String.valueOf(number));
    }

    private String prefix(String step) {
        return path + "/" + step + "-";
    }

    private String copyPath(int member) {
        return world.epoch().group(name + "-" + member);
    }

    private List<byte[]> awaitAll(String prefix, IntConsumer onLongWait) {
        return members.stream()
                .map(member -> await(prefix + member, member, prefix, onLongWait))
                .toList();
    }

    /** Waits for a key that {@code writer} writes, in the round whose values lie under {@code prefix}. */
    private byte[] await(String key, int writer, String prefix, IntConsumer onLongWait) {
        while (true) {
            Optional<byte[]> value = store.get(key, wait.slice());
            if (value.isPresent()) {
                return value.get();
            }
            // Read first: a rank that has left has written all that it ever will, be it a value or a failure.
            Optional<CommunicationException> departure = wait.isLong() || wait.isOver()
                    ? departure(writer).or(this::departureOfAnother).filter(_ -> isMissing(key))
                    : Optional.empty();
            Optional<List<String>> failure = failure();
            if (failure.isPresent()) {
                throw StoreEncoding.decode(failure.get());
            }
            if (departure.isPresent()) {
                throw departure.get();
            }
            if (wait.isLong()) {
                onLongWait.accept(writer);
            }
            world.checkOpen();
            RendezvousWait.checkInterrupt(world.worldRank(), activity);
            if (wait.isOver()) {
                List<Integer> missing = members.stream()
                        .filter(member -> isMissing(prefix + member))
                        .toList();
                throw wait.timedOut(missing.isEmpty() ? List.of(writer) : missing, activity);
            }
        }
    }

    /** Looks at the next few members in turn, so that a slow member does not hide one that has gone. */
    private Optional<CommunicationException> departureOfAnother() {
        Optional<CommunicationException> found = Optional.empty();
        int checks = Math.min(CHECKS_PER_SLICE, members.size());
        for (int i = 0; i < checks && found.isEmpty(); i++) {
            turn = (turn + 1) % members.size();
            found = departure(members.get(turn));
        }
        return found;
    }

    /** Returns the failure to report if any member is known to have died. */
    Optional<CommunicationException> death() {
        return members.stream()
                .flatMap(member -> departure(member).stream())
                .filter(departure -> departure.reason() == Reason.PEER_DIED)
                .findFirst();
    }

    /** Returns the failure to report if a member has closed or died. */
    private Optional<CommunicationException> departure(int member) {
        if (member == world.worldRank()) {
            return Optional.empty();
        }
        // In this order, because a rank says that it is leaving before it goes.
        boolean gone = world.isGone(store, member);
        Optional<byte[]> notice = store.get(world.epoch().left(member), Duration.ZERO);
        boolean closed = notice.isPresent();
        if (closed
                && notice.get().length > 0
                && StoreEncoding.decode(StoreEncoding.lines(notice.get())) instanceof CommunicationException cause) {
            return Optional.of(new CommunicationException(
                    cause.reason(),
                    cause.ranks(),
                    "rank " + member + " will not " + activity + ": " + cause.getMessage()));
        }
        if (!gone && !closed) {
            return Optional.empty();
        }
        return Optional.of(new CommunicationException(
                closed ? Reason.PEER_CLOSED : Reason.PEER_DIED,
                List.of(member),
                "rank " + member + (closed ? " closed" : " died") + ", and will not " + activity));
    }

    private Optional<List<String>> failure() {
        Optional<List<String>> own = store.get(path + OUTCOME, Duration.ZERO)
                .map(StoreEncoding::lines)
                .filter(lines -> !isConclusion(lines));
        return own.isPresent() || earlier == null ? own : earlier.failure();
    }

    private boolean isMissing(String key) {
        return store.get(key, Duration.ZERO).isEmpty();
    }
}

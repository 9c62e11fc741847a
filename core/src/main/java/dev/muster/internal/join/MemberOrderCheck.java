package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds members that ask for one group with its members in two orders, and so wait for each other in two exchanges.
 *
 * <p>Two orders may also be two groups, which threads ask for at about the same time. So a member that has waited long
 * posts its order under a key that all orders share, and fails both exchanges only when the member that it awaits has
 * posted another order, and neither has come to the other's exchange for a second more.
 */
final class MemberOrderCheck {
    private static final Duration GRACE = Duration.ofSeconds(1);

    private final World world;
    private final StoreExchange exchange;
    private final Rendezvous store;
    private final List<Integer> members;
    private final String group;
    private final String activity;
    private @Nullable String anyOrder;
    private @Nullable RendezvousWait suspicion;

    /** What a member posts: where it waits, and the start of its list of members for a message. */
    private record Order(int rank, String exchange, String digest, String text) {
        byte[] encode() {
            return StoreEncoding.lines(List.of(exchange, digest, text));
        }

        static Order decode(int rank, byte[] value) {
            List<String> lines = StoreEncoding.lines(value);
            return new Order(rank, lines.getFirst(), lines.get(1), lines.get(2));
        }
    }

    /** Prepares the check of an exchange's first round; {@code group} is the name and the kind of memory. */
    MemberOrderCheck(World world, StoreExchange exchange, List<Integer> members, String group, String activity) {
        this.world = world;
        this.exchange = exchange;
        this.members = members;
        this.group = group;
        this.activity = activity;
        store = exchange.store();
    }

    /** Returns whether this rank has already been told of an exchange's failure, in the rival one, and so passes it by. */
    static boolean isSettled(World world, StoreExchange exchange) {
        return world.rivalExchanges().remove(exchange.path())
                && exchange.store()
                        .get(StoreExchange.rivalKey(exchange.path()), Duration.ZERO)
                        .isPresent();
    }

    /** Runs the first round, which calls {@link #awaiting}. */
    <T> T around(Supplier<T> round) {
        try {
            return round.get();
        } catch (CommunicationException e) {
            if (e.reason() == Reason.MISMATCH) {
                store.get(StoreExchange.rivalKey(exchange.path()), Duration.ZERO)
                        .ifPresent(rival -> world.rivalExchanges()
                                .add(StoreEncoding.lines(rival).getFirst()));
            }
            throw e;
        } finally {
            if (anyOrder != null) {
                exchange.tidy(place(world.worldRank()), List.of(key(world.worldRank())));
            }
        }
    }

    /** Throws once it is clear that the awaited member lists the group in another order. */
    void awaiting(int member) {
        Order own = new Order(
                world.worldRank(),
                exchange.path(),
                StoreEncoding.keyFor(members.toString()),
                StoreEncoding.ranks(members));
        if (anyOrder == null) {
            anyOrder = StoreEncoding.keyFor(members.stream().sorted().toList() + " " + group);
            store.put(key(own.rank()), own.encode());
        }
        Optional<Order> rival = store.get(key(member), Duration.ZERO)
                .map(value -> Order.decode(member, value))
                .filter(other -> !other.digest().equals(own.digest()) && isAbsent(other, own) && isAbsent(own, other));
        if (rival.isEmpty()) {
            suspicion = null;
        } else if (suspicion == null) {
            suspicion = new RendezvousWait(GRACE);
        } else if (suspicion.isOver()) {
            throw fail(own, rival.get());
        }
    }

    private boolean isAbsent(Order member, Order from) {
        return store.get(StoreExchange.firstValueKey(from.exchange(), member.rank()), Duration.ZERO)
                .isEmpty();
    }

    private CommunicationException fail(Order own, Order other) {
        CommunicationException failure = new CommunicationException(
                Reason.MISMATCH,
                Stream.of(own.rank(), other.rank()).sorted().toList(),
                "cannot " + activity + ": rank " + own.rank() + " lists its members as " + own.text() + ", but rank "
                        + other.rank() + " in another order, as " + other.text() + "; give all members the same list");
        store.put(StoreExchange.rivalKey(own.exchange()), StoreEncoding.lines(List.of(other.exchange())));
        store.put(StoreExchange.rivalKey(other.exchange()), StoreEncoding.lines(List.of(own.exchange())));
        var _ = store.putIfAbsent(
                StoreExchange.outcomeKey(other.exchange()), StoreEncoding.lines(StoreEncoding.encode(failure)));
        return failure;
    }

    private String place(int member) {
        return world.epoch().group("order-" + anyOrder + "-" + member);
    }

    private String key(int member) {
        return place(member) + "/order";
    }
}

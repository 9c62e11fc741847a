package dev.muster.internal.join;

import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.internal.call.CheckedCollective;
import dev.muster.internal.call.GroupInfo;
import dev.muster.internal.compose.SoloCollective;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.MusterException;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Forms one group. Its members first compare the backends that they have, then try the common ones, best first, until
 * one opens on all of them.
 */
public final class GroupFormation {
    /** Whether calls are compared on backends that do not detect a mismatch. */
    public static final Setting<Boolean> CHECK_CALLS = Setting.ofBoolean("MUSTER_CHECK");

    private final World world;
    private final String name;
    private final List<Integer> members;
    private final MemoryKind kind;
    private final FormationAttempts attempts;
    private final String activity;

    /** A group and this member's end of its backend. */
    public record Formed(GroupInfo group, Collective collective) {}

    /**
     * What a member brings to the comparison.
     *
     * @param place from the first member alone: a name under which the backends meet, which is never used again
     * @param requested the backend that the member asks for, or nothing
     */
    private record Offer(String place, boolean checked, String requested, List<String> backends) {
        byte[] encode() {
            return StoreEncoding.lines(
                    Stream.concat(Stream.of(place, String.valueOf(checked), requested), backends.stream())
                            .toList());
        }

        static Offer decode(byte[] value) {
            List<String> lines = StoreEncoding.lines(value);
            return new Offer(
                    lines.getFirst(), Boolean.parseBoolean(lines.get(1)), lines.get(2), lines.subList(3, lines.size()));
        }
    }

    /** Prepares one more of the attempts at a group; they are made one at a time. */
    public GroupFormation(
            World world, String name, List<Integer> members, MemoryKind kind, FormationAttempts attempts) {
        this.world = world;
        this.name = name;
        this.members = members;
        this.kind = kind;
        // A group of one has no keys, and so nothing to count.
        this.attempts = members.size() == 1 ? new FormationAttempts() : attempts;
        activity = "form group '" + name + "'";
    }

    public Formed form() {
        return form(true);
    }

    private Formed form(boolean mayCheck) {
        String key = StoreEncoding.keyFor(kind + " " + members + " " + name);
        StoreExchange agreement;
        do {
            agreement = new StoreExchange(world, key + "-" + attempts.next(), members, activity);
            attempts.add(agreement);
        } while (MemberOrderCheck.isSettled(world, agreement));
        Offer agreed = agree(agreement);
        List<CollectiveProvider> candidates =
                agreed.backends().stream().map(world.backends()::named).toList();
        List<String> reasons = new ArrayList<>();
        for (CollectiveProvider candidate : candidates) {
            String place = agreed.place() + "_" + reasons.size();
            StoreExchange meeting = agreement.followedBy(place);
            attempts.add(meeting);
            Formed formed;
            try {
                formed = meeting.together(() -> open(candidate, meeting, place));
            } catch (UnavailableException e) {
                reasons.add(candidate.name() + ": " + e.getMessage());
                System.getLogger("dev.muster").log(Level.DEBUG, "Group {0} cannot use {1}", name, reasons.getLast());
                continue;
            }
            return mayCheck && agreed.checked() ? checked(formed) : formed;
        }
        String problem = "no backend can serve group '" + name + "' on " + kind + " memory";
        UnavailableException refusal = ProviderLoader.unavailable(
                candidates.isEmpty()
                        ? problem + "; put one on every rank's class path" + BackendRegistry.hint(kind)
                        : problem,
                reasons);
        // To a backend, a dead member is only out of reach. The reasons stay, since it may have died of them.
        throw agreement
                .death()
                .<MusterException>map(death -> new CommunicationException(
                        death.reason(), death.ranks(), death.getMessage() + "; " + refusal.getMessage(), refusal))
                .orElse(refusal);
    }

    /** Returns what all members can do together. */
    private Offer agree(StoreExchange meeting) {
        MemberOrderCheck order = new MemberOrderCheck(world, meeting, members, kind + " " + name, activity);
        List<byte[]> offers = order.around(
                () -> meeting.together(() -> meeting.share(ownOffer().encode(), order::awaiting)));
        Offer first = Offer.decode(offers.getFirst());
        List<String> common = new ArrayList<>(first.backends());
        boolean checked = first.checked();
        byte[] previous = {};
        for (int i = 1; i < offers.size(); i++) {
            byte[] encoded = offers.get(i);
            if (Arrays.equals(encoded, previous)) {
                continue;
            }
            previous = encoded;
            Offer offer = Offer.decode(encoded);
            if (!offer.requested().equals(first.requested())) {
                throw new CommunicationException(
                        Reason.MISMATCH,
                        List.of(members.get(i)),
                        "cannot " + activity + ": " + wish(0, first) + ", but " + wish(i, offer));
            }
            common.retainAll(offer.backends());
            checked |= offer.checked();
        }
        return new Offer(first.place(), checked, first.requested(), common);
    }

    private Offer ownOffer() {
        BackendRegistry backends = world.backends();
        return new Offer(
                world.worldRank() == members.getFirst() ? world.uniqueName() : "",
                world.settings().get(CHECK_CALLS).orElse(false),
                backends.requested(kind).orElse(""),
                backends.candidates(kind).stream().map(CollectiveProvider::name).toList());
    }

    private String wish(int member, Offer offer) {
        String asked = offer.requested();
        return "rank " + members.get(member) + " asks for " + (asked.isEmpty() ? "any backend" : "'" + asked + "'");
    }

    private Formed checked(Formed formed) {
        GroupInfo group = formed.group();
        if (group.capabilities().properties().contains(Property.MISMATCH_DETECTION)) {
            return formed;
        }
        Collective collective = formed.collective();
        if (members.size() > 1) {
            try {
                collective = new CheckedCollective(group, collective, escort());
            } catch (RuntimeException | Error e) {
                collective.close();
                throw e;
            }
        }
        return new Formed(group.promising(Property.MISMATCH_DETECTION), collective);
    }

    private @Nullable Collective escort() {
        return kind == MemoryKind.HOST
                ? null
                : new GroupFormation(
                                world,
                                name + " (checks of " + kind + " calls)",
                                members,
                                MemoryKind.HOST,
                                attempts.ofEscort())
                        .form(false)
                        .collective();
    }

    private Formed open(CollectiveProvider provider, StoreExchange meeting, String place) {
        checkUsable(provider);
        Device device = world.device(kind);
        int rank = members.indexOf(world.worldRank());
        GroupInfo group =
                new GroupInfo(name, members, rank, provider.name(), provider.capabilities(), device, world.timeout());
        if (members.size() == 1) {
            return new Formed(group, new SoloCollective());
        }
        Context context = new Context(group, meeting, place);
        Collective collective = provider.open(context);
        try {
            attempts.succeeded(meeting.conclude(() -> attempts.removeKeysBefore(meeting)));
            context.formed = true;
        } catch (RuntimeException | Error e) {
            collective.close();
            throw e;
        }
        return new Formed(group, collective);
    }

    private void checkUsable(CollectiveProvider provider) {
        Availability availability = ProviderLoader.probe(provider, world.settings());
        if (!availability.isAvailable()) {
            throw new UnavailableException(availability.detail());
        }
    }

    private final class Context implements GroupContext {
        private final GroupInfo group;
        private final StoreExchange meeting;
        private final String place;
        private volatile boolean formed;
        private long laterShares;

        Context(GroupInfo group, StoreExchange meeting, String place) {
            this.place = place;
            this.group = group;
            this.meeting = meeting;
        }

        @Override
        public String name() {
            return name;
        }

        @Override
        public List<Integer> members() {
            return members;
        }

        @Override
        public int rank() {
            return group.rank();
        }

        @Override
        public RankContext owner() {
            return world;
        }

        @Override
        public Device device() {
            return group.device();
        }

        @Override
        public Duration timeout() {
            return group.timeout();
        }

        @Override
        public Duration timeLeft() {
            return formed ? timeout() : meeting.timeLeft();
        }

        /** Once the group has formed, each call is a meeting of its own, with its own deadline and no keys left. */
        @Override
        public List<byte[]> share(byte[] value) {
            if (!formed) {
                return meeting.share(value);
            }
            StoreExchange later =
                    new StoreExchange(world, place + "_" + laterShares++, members, "share in group '" + name + "'");
            List<byte[]> values = later.share(value);
            var _ = later.conclude(() -> true);
            return values;
        }

        @Override
        public Collective open(String backend) {
            CollectiveProvider provider = world.backends().named(backend);
            if (provider.kind() != kind) {
                throw new UnavailableException("'" + backend + "' moves " + provider.kind() + " memory, not " + kind);
            }
            checkUsable(provider);
            return provider.open(this);
        }
    }
}

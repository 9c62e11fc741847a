package dev.muster.internal.join;

import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.internal.call.CheckedCollective;
import dev.muster.internal.call.Group;
import dev.muster.internal.compose.SoloCollective;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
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
public final class Formation {
    /** Whether calls are compared on backends that do not detect a mismatch. */
    public static final Setting<Boolean> CHECK_CALLS = Setting.ofBoolean("MUSTER_CHECK");

    private final World world;
    private final String name;
    private final List<Integer> members;
    private final MemoryKind kind;
    private final String path;

    /** A group and this member's end of its backend. */
    public record Formed(Group group, Collective collective) {}

    /** What a member brings: whether it wants calls checked, the backend that it asks for if any, and those it has. */
    private record Offer(boolean checked, String requested, List<String> backends) {
        byte[] encode() {
            return Wire.lines(Stream.concat(Stream.of(String.valueOf(checked), requested), backends.stream())
                    .toList());
        }

        static Offer decode(byte[] value) {
            List<String> lines = Wire.lines(value);
            return new Offer(Boolean.parseBoolean(lines.getFirst()), lines.get(1), lines.subList(2, lines.size()));
        }
    }

    public Formation(World world, String name, List<Integer> members, MemoryKind kind) {
        this.world = world;
        this.name = name;
        this.members = members;
        this.kind = kind;
        path = world.epoch() + "/group/" + Wire.keyFor(kind + " " + members + " " + name);
    }

    /** Forms the group; {@code generation} counts the earlier attempts, so that no two share a part of the store. */
    public Formed form(int generation) {
        return form(generation, true);
    }

    private Formed form(int generation, boolean mayCheck) {
        String place = path + "/" + generation;
        Meeting agreement = new Meeting(world, place + "/backends", members, "form group '" + name + "'");
        Offer agreed = agree(agreement);
        List<CollectiveProvider> candidates =
                agreed.backends().stream().map(world.backends()::named).toList();
        if (generation > 0 && members.size() > 1 && members.getFirst() == world.worldRank()) {
            world.store().discard(path + "/" + (generation - 1));
        }
        List<String> reasons = new ArrayList<>();
        for (CollectiveProvider candidate : candidates) {
            Meeting meeting = agreement.followedBy(place + "/" + reasons.size());
            Formed formed;
            try {
                formed = meeting.together(() -> open(candidate, meeting));
            } catch (UnavailableException e) {
                reasons.add(candidate.name() + ": " + e.getMessage());
                System.getLogger("dev.muster").log(Level.DEBUG, "Group {0} cannot use {1}", name, reasons.getLast());
                continue;
            }
            return mayCheck && agreed.checked() ? checked(formed, generation) : formed;
        }
        String problem = "no backend can serve group '" + name + "' on " + kind + " memory";
        throw Providers.unavailable(
                candidates.isEmpty() ? problem + "; put one on every rank's class path" + Backends.hint(kind) : problem,
                reasons);
    }

    /** Returns what all members can do together. */
    private Offer agree(Meeting meeting) {
        List<byte[]> offers = meeting.together(() -> meeting.share(ownOffer().encode()));
        byte[] usual = offers.getFirst();
        Offer first = Offer.decode(usual);
        List<String> common = new ArrayList<>(first.backends());
        boolean checked = first.checked();
        for (int i = 1; i < offers.size(); i++) {
            if (Arrays.equals(offers.get(i), usual)) {
                continue;
            }
            Offer offer = Offer.decode(offers.get(i));
            if (!offer.requested().equals(first.requested())) {
                throw new CommunicationException(
                        Reason.MISMATCH,
                        List.of(members.get(i)),
                        "cannot form group '" + name + "': " + wish(0, first) + ", but " + wish(i, offer));
            }
            common.retainAll(offer.backends());
            checked |= offer.checked();
        }
        return new Offer(checked, first.requested(), common);
    }

    private Offer ownOffer() {
        Backends backends = world.backends();
        return new Offer(
                world.settings().get(CHECK_CALLS).orElse(false),
                backends.requested(kind).orElse(""),
                backends.candidates(kind).stream().map(CollectiveProvider::name).toList());
    }

    private String wish(int member, Offer offer) {
        String asked = offer.requested();
        return "rank " + members.get(member) + " asks for " + (asked.isEmpty() ? "any backend" : "'" + asked + "'");
    }

    private Formed checked(Formed formed, int generation) {
        Group group = formed.group();
        if (group.capabilities().properties().contains(Property.MISMATCH_DETECTION)) {
            return formed;
        }
        Collective collective = formed.collective();
        if (members.size() > 1) {
            try {
                collective = new CheckedCollective(group, collective, escort(generation));
            } catch (RuntimeException e) {
                collective.close();
                throw e;
            }
        }
        return new Formed(group.promising(Property.MISMATCH_DETECTION), collective);
    }

    private @Nullable Collective escort(int generation) {
        return kind == MemoryKind.HOST
                ? null
                : new Formation(world, name + " (checks of " + kind + " calls)", members, MemoryKind.HOST)
                        .form(generation, false)
                        .collective();
    }

    private Formed open(CollectiveProvider provider, Meeting meeting) {
        checkUsable(provider);
        Device device = world.device(kind);
        int rank = members.indexOf(world.worldRank());
        Group group = new Group(name, members, rank, provider.name(), provider.capabilities(), device, world.timeout());
        if (members.size() == 1) {
            return new Formed(group, new SoloCollective());
        }
        Collective collective = provider.open(new Context(group, meeting));
        try {
            meeting.conclude();
        } catch (RuntimeException e) {
            collective.close();
            throw e;
        }
        return new Formed(group, collective);
    }

    private void checkUsable(CollectiveProvider provider) {
        Availability availability = Providers.probe(provider, world.settings());
        if (!availability.isAvailable()) {
            throw new UnavailableException(availability.detail());
        }
    }

    private final class Context implements GroupContext {
        private final Group group;
        private final Meeting meeting;

        Context(Group group, Meeting meeting) {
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
        public List<byte[]> share(byte[] value) {
            return meeting.share(value);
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

package dev.muster.internal.join;

import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.internal.algorithm.AlgorithmRunner;
import dev.muster.internal.algorithm.AlgorithmSelector;
import dev.muster.internal.algorithm.NamedAlgorithmCollective;
import dev.muster.internal.algorithm.SoloCollective;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.internal.call.CheckedCollective;
import dev.muster.internal.call.FormedGroup;
import dev.muster.internal.call.GroupInfo;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.MusterException;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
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

    public FormedGroup form() {
        return form(true);
    }

    private FormedGroup form(boolean mayCheck) {
        String key = StoreEncoding.keyFor(kind + " " + members + " " + name);
        StoreExchange agreement;
        do {
            agreement = new StoreExchange(world, key + "-" + attempts.next(), members, activity);
            attempts.add(agreement);
        } while (MemberOrderCheck.isSettled(world, agreement));
        List<GroupOffer> offers = tradeOffers(agreement);
        GroupOffer agreed = GroupOffer.common(offers, members, activity);
        List<CollectiveProvider> candidates =
                agreed.backends().stream().map(world.backends()::named).toList();

        List<String> reasons = new ArrayList<>();
        for (CollectiveProvider candidate : candidates) {
            String id = agreed.id() + "_" + reasons.size();
            StoreExchange exchange = agreement.followedBy(id, members);
            attempts.add(exchange);
            FormedGroup formed;
            try {
                formed = exchange.together(() -> open(candidate, id, exchange, agreed, offers));
            } catch (UnavailableException e) {
                reasons.add(candidate.name() + ": " + e.getMessage());
                System.getLogger("dev.muster").log(Level.DEBUG, "Group {0} cannot use {1}", name, reasons.getLast());
                continue;
            }
            return mayCheck && agreed.checked() ? withChecks(formed) : formed;
        }

        String problem = "no backend can serve group '" + name + "' on " + kind + " memory";
        UnavailableException refusal = ProviderLoader.unavailable(
                candidates.isEmpty()
                        ? problem + "; put one on every rank's class path" + BackendRegistry.hint(kind)
                        : problem,
                reasons);
        // A backend reports a dead member only as out of reach. Its reasons are kept, since they may explain the death.
        throw agreement
                .death()
                .<MusterException>map(death -> new CommunicationException(
                        death.reason(), death.ranks(), death.getMessage() + "; " + refusal.getMessage(), refusal))
                .orElse(refusal);
    }

    private List<GroupOffer> tradeOffers(StoreExchange exchange) {
        MemberOrderCheck order = new MemberOrderCheck(world, exchange, members, kind + " " + name, activity);
        return GroupOffer.decodeAll(order.around(
                () -> exchange.together(() -> exchange.share(ownOffer().encode(), order::awaiting))));
    }

    private GroupOffer ownOffer() {
        BackendRegistry backends = world.backends();
        return new GroupOffer(
                world.worldRank() == members.getFirst() ? world.uniqueName() : "",
                world.settings().get(CHECK_CALLS).orElse(false),
                kind == MemoryKind.HOST ? HostLevel.hostId(world) : "",
                backends.requested(kind).orElse(""),
                world.algorithms().requested(),
                world.algorithms().automatic(),
                backends.candidates(kind).stream().map(CollectiveProvider::name).toList());
    }

    private FormedGroup open(
            CollectiveProvider provider,
            String id,
            StoreExchange exchange,
            GroupOffer agreed,
            List<GroupOffer> offers) {
        ProviderLoader.checkUsable(provider, world.settings());
        GroupInfo group = new GroupInfo(
                name,
                id,
                members,
                members.indexOf(world.worldRank()),
                provider.name(),
                provider.capabilities(),
                world.device(kind),
                world.timeout(),
                !world.isWarmup());
        FormationContext context = new FormationContext(world, group, exchange);
        Collective collective = members.size() == 1 ? new SoloCollective() : provider.open(context);
        HostLevel hostLevel = HostLevel.NONE;
        if (members.size() > 1) {
            try {
                if (provider instanceof BackendTraits traits && traits.crossesNetwork()) {
                    hostLevel = HostLevel.open(
                            world,
                            group,
                            offers.stream().map(GroupOffer::hostId).toList(),
                            exchange);
                    collective = hostLevel.around(collective);
                }
                attempts.succeeded(exchange.conclude(() -> attempts.removeKeysBefore(exchange)));
                context.markFormed();
            } catch (RuntimeException | Error e) {
                collective.close();
                throw e;
            }
        }

        AlgorithmSelector selector = world.algorithms().selector(agreed.algorithms());
        var runner = new AlgorithmRunner(
                group.rank(), group.size(), group.device(), selector, hostLevel.hosts(), hostLevel.backend());
        FormedGroup formed = new FormedGroup(group, collective, runner, context.log());
        return members.size() == 1 || selector.named().isEmpty()
                ? formed
                : withNamedAlgorithms(formed, selector.named());
    }

    /** A backend compares calls in its own operations, which a named algorithm replaces; so that promise goes too. */
    private static FormedGroup withNamedAlgorithms(FormedGroup formed, List<CollectiveAlgorithm> named) {
        GroupInfo group = formed.info();
        boolean sameBits = named.stream().allMatch(CollectiveAlgorithm::keepsRankOrder);
        Predicate<Property> kept = property -> switch (property) {
            case RANK_ORDER, FP32_ACCUMULATION -> sameBits;
            case MISMATCH_DETECTION -> false;
            case DEATH_DETECTION -> true;
        };
        return formed.wrapped(
                group.promising(kept.and(group::promises)),
                new NamedAlgorithmCollective(formed.collective(), formed.algorithms()));
    }

    private FormedGroup withChecks(FormedGroup formed) {
        GroupInfo group = formed.info();
        if (group.promises(Property.MISMATCH_DETECTION)) {
            return formed;
        }
        Collective collective = formed.collective();
        if (members.size() > 1) {
            try {
                collective = new CheckedCollective(group, collective, sideChannel());
            } catch (RuntimeException | Error e) {
                collective.close();
                throw e;
            }
        }
        return formed.wrapped(
                group.promising(property -> property == Property.MISMATCH_DETECTION || group.promises(property)),
                collective);
    }

    /** Forms the group on host memory through which the calls of a group on device memory are compared. */
    private @Nullable Collective sideChannel() {
        if (kind == MemoryKind.HOST) {
            return null;
        }
        String sideName = name + " (checks of " + kind + " calls)";
        return new GroupFormation(world, sideName, members, MemoryKind.HOST, attempts.ofSideChannel())
                .form(false)
                .collective();
    }
}

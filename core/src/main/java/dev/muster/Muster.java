package dev.muster;

import static java.util.stream.Collectors.joining;

import dev.muster.collective.CommunicationException;
import dev.muster.internal.join.JoinRequest;
import dev.muster.internal.join.LauncherEnvironment;
import dev.muster.internal.join.RankIdentity;
import dev.muster.internal.join.World;
import dev.muster.provider.MusterException;
import dev.muster.provider.UnavailableException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where an engine starts: plan a deployment, then join it as one rank or simulate all of its ranks.
 *
 * {@snippet :
 * Plan plan = Muster.plan(Path.of("deployment.yaml"));
 * try (Rank rank = Muster.join(plan);
 *         Buffer hidden = rank.allocate(DataType.BF16, 4096)) {
 *     rank.group(Axis.ATTENTION_TP).allReduce(hidden, ReduceOp.SUM);
 * }
 * }
 *
 * <p>Joining waits for all ranks. It throws {@link CommunicationException} if one does not come, dies, has another
 * plan or protocol, or claims the rank of another. After a failure, ranks may close and join again, replacements included.
 *
 * <p>A rank that has joined is the caller's to close. The methods keep no state, and are safe from any thread.
 */
public final class Muster {
    private static final String NO_PLAN = "none";

    private Muster() {}

    /** Plans the deployment that the files describe, merged in order. {@link Plan#builder} does more. */
    public static Plan plan(Path... files) {
        return Plan.read(List.of(files));
    }

    /**
     * Joins the launcher's world without a plan, and so with the {@linkplain Rank#mapping default mapping}. With no
     * launcher, the world has one rank.
     */
    public static Rank join() {
        return join(JoinOptions.defaults());
    }

    /** Joins a world without a plan. */
    public static Rank join(JoinOptions options) {
        RankIdentity identity = options.identity().orElse(RankIdentity.ALONE);
        return join(options.request(identity, identity.localRank(), NO_PLAN), null, options);
    }

    /** Joins the launcher's world as one rank of a plan. */
    public static Rank join(Plan plan) {
        return join(plan, JoinOptions.defaults());
    }

    /**
     * Joins as one rank of a plan.
     *
     * @throws IllegalArgumentException if the world is not as large as the plan
     */
    public static Rank join(Plan plan, JoinOptions options) {
        RankIdentity identity = options.identity().orElse(RankIdentity.ALONE);
        if (identity.worldSize() != plan.worldSize()) {
            throw new IllegalArgumentException("the plan has " + plan.worldSize() + " ranks, but "
                    + (options.identity().isEmpty()
                            ? "no launcher started this process"
                            : "the world has " + identity.worldSize())
                    + warnings(options).stream()
                            .map(warning -> " (" + warning + ")")
                            .collect(joining())
                    + "; start it with `muster run FILE -- COMMAND`, or use Muster.simulate");
        }
        return join(options.request(identity, gpuId(plan, identity, options), plan.fingerprint()), plan, options);
    }

    /** A rank that is claimed twice or never comes may be so because of inherited variables, so a failure names those. */
    private static Rank join(JoinRequest request, @Nullable Plan plan, JoinOptions options) {
        warnings(options).forEach(warning -> System.getLogger("dev.muster").log(Level.WARNING, warning));
        try {
            return new Rank(new World(request), plan, options.listener());
        } catch (MusterException | IllegalArgumentException e) {
            List<String> explanations =
                    options.launchers().map(LauncherEnvironment::explanations).orElse(List.of());
            if (explanations.isEmpty()) {
                throw e;
            }
            String message = String.join(". ", explanations) + ". The join failed: " + e.getMessage();
            throw switch (e) {
                case CommunicationException typed ->
                    new CommunicationException(typed.reason(), typed.ranks(), message, e);
                case UnavailableException _ -> new UnavailableException(message, e);
                case MusterException _ -> new MusterException(message, e);
                default -> new IllegalArgumentException(message, e);
            };
        }
    }

    private static List<String> warnings(JoinOptions options) {
        return options.launchers().map(LauncherEnvironment::warnings).orElse(List.of());
    }

    private static int gpuId(Plan plan, RankIdentity identity, JoinOptions options) {
        int rank = identity.rank();
        return plan.mapping()
                .map(map -> options.launchers()
                        .map(launchers -> launchers.gpuId(map, rank))
                        .orElseGet(() -> map.gpuId(rank)))
                .or(() -> plan.topology().map(map -> map.process(rank).gpuId().orElse(0)))
                .orElse(identity.localRank());
    }

    /**
     * Runs every rank of a plan as a thread of this JVM, and returns their results in rank order. {@link Simulation}
     * does more.
     *
     * @throws RankFailedException if a rank throws
     */
    public static <T extends @Nullable Object> List<T> simulate(Plan plan, Simulation.Task<T> task) {
        return Simulation.of(plan).call(task);
    }
}

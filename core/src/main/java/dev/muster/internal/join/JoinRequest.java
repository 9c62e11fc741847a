package dev.muster.internal.join;

import dev.muster.provider.MusterProvider;
import dev.muster.provider.Settings;
import dev.muster.rendezvous.Rendezvous;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a rank needs to join, with nothing left to infer.
 *
 * @param plan a fingerprint, on which all ranks must agree
 * @param rendezvous a store that stays the caller's, or null to ask the providers for one
 * @param providers those passed in, beside the ones on the class path
 * @param backends the names of the backends to use, or none to choose
 */
public record JoinRequest(
        String worldName,
        RankIdentity identity,
        int gpuId,
        String plan,
        Duration timeout,
        Settings settings,
        @Nullable Rendezvous rendezvous,
        List<MusterProvider> providers,
        List<String> backends) {}

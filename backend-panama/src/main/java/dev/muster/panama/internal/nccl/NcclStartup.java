package dev.muster.panama.internal.nccl;

import dev.muster.collective.GroupContext;
import dev.muster.cuda.internal.GpuPolling;
import dev.muster.provider.MusterException;
import dev.muster.provider.UnavailableException;
import java.time.Duration;

/**
 * Starts a communicator on all members of a group, from an id of its own, so that no other rank takes part. NCCL leaves
 * a member waiting when a peer's start-up fails, so the members exchange their state through the rendezvous as they
 * wait.
 */
final class NcclStartup {
    private static final Duration ROUND = Duration.ofMillis(500);
    private static final byte STARTED = 1;

    private NcclStartup() {}

    /** Returns once every member has started. */
    static NcclWatchdog run(GroupContext group) {
        byte[] id = group.share(group.rank() == 0 ? uniqueId() : new byte[0]).getFirst();
        NcclWatchdog keeper = NcclWatchdog.start(group, id);
        try {
            while (!haveAllStarted(group, awaitRound(keeper))) {
                if (Thread.currentThread().isInterrupted()) {
                    throw keeper.interruption("while NCCL started");
                }
                if (!group.timeLeft().isPositive()) {
                    throw keeper.timeout("NCCL to start; check that NCCL_SOCKET_IFNAME joins the hosts");
                }
            }
            return keeper;
        } catch (RuntimeException e) {
            keeper.abort(e);
            throw e;
        }
    }

    private static byte[] uniqueId() {
        try {
            return NcclLibrary.uniqueId();
        } catch (MusterException e) {
            throw refusal(e);
        }
    }

    private static boolean awaitRound(NcclWatchdog keeper) {
        try {
            GpuPolling.atMost(ROUND, keeper::hasStarted);
            return keeper.hasStarted();
        } catch (MusterException e) {
            throw refusal(e);
        }
    }

    private static boolean haveAllStarted(GroupContext group, boolean own) {
        return group.share(new byte[] {own ? STARTED : 0}).stream().allMatch(state -> state[0] == STARTED);
    }

    private static UnavailableException refusal(MusterException cause) {
        return new UnavailableException("NCCL did not start: " + cause.getMessage(), cause);
    }
}

package dev.muster.jcuda.internal.collective;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.cuda.internal.KernelCodes;
import dev.muster.internal.backend.CallSignature;
import dev.muster.jcuda.internal.collective.KernelStatus.Fault;
import dev.muster.memory.DataType;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Passes failures between this member's kernels and the other members' processes. Safe for concurrent use. */
final class GroupFailureMonitor {
    /**
     * How long to wait for a peer to say why it failed. Its kernel signals the failure at once, but its watchdog writes
     * the reason only when it next looks.
     */
    private static final Duration EXPLANATION_TIMEOUT = Duration.ofSeconds(5);

    private final List<Integer> members;
    private final int self;
    private final KernelStatus status;
    private final List<MemberStatusFile> notices;

    GroupFailureMonitor(GroupContext group, KernelStatus status, List<MemberStatusFile> notices) {
        members = group.members();
        self = group.rank();
        this.status = status;
        this.notices = notices;
    }

    /**
     * Returns the group's failure, if there is one, and sees to it that kernels and peers know. That a peer has gone is
     * not yet one: only a kernel can tell whether it is still needed.
     */
    @Nullable
    CommunicationException look() {
        Fault fault = status.fault();
        CommunicationException failure = posted();
        for (int member = 0; member < notices.size(); member++) {
            if (notices.get(member).isGone()) {
                status.markGone(member);
            }
        }
        if (failure == null && fault != Fault.NONE) {
            failure = explain(fault, status.peer());
        }
        if (failure != null) {
            fail(failure);
        }
        return failure;
    }

    void fail(CommunicationException failure) {
        notices.get(self).post(failure, members);
        status.abort();
    }

    /** Returns the world ranks that a kernel has long been waiting for. */
    List<Integer> awaited() {
        return IntStream.range(0, members.size())
                .filter(status::isAwaited)
                .mapToObj(members::get)
                .toList();
    }

    private @Nullable CommunicationException posted() {
        for (int i = 0; i < notices.size(); i++) {
            CommunicationException failure =
                    notices.get((self + i) % notices.size()).failure(members);
            if (failure != null) {
                return failure;
            }
        }
        return null;
    }

    private CommunicationException explain(Fault fault, int peer) {
        return switch (fault) {
            case TIMED_OUT -> timeout(peer);
            case PEER_GONE -> departure(peer);
            case CALLS_DIFFER -> differentCalls();
            case TRANSFERS_DIFFER -> differentTransfers(peer);
            case NONE, ABORTED, PEER_FAILED -> awaitExplanation(peer);
        };
    }

    private CommunicationException timeout(int peer) {
        List<Integer> late = Stream.concat(awaited().stream(), Stream.of(members.get(peer)))
                .distinct()
                .toList();
        return new CommunicationException(Reason.TIMEOUT, late, name(self) + " timed out waiting for ranks " + late);
    }

    private CommunicationException departure(int peer) {
        return notices.get(peer).isClosed()
                ? blame(Reason.PEER_CLOSED, peer, " closed while " + name(self) + " was waiting for it")
                : blame(Reason.PEER_DIED, peer, " died");
    }

    private CommunicationException awaitExplanation(int peer) {
        long start = System.nanoTime();
        while (System.nanoTime() - start < EXPLANATION_TIMEOUT.toNanos()) {
            boolean gone = notices.get(peer).isGone();
            CommunicationException failure = posted();
            if (failure != null || gone) {
                return failure != null ? failure : departure(peer);
            }
            notices.get(peer).checkAlive();
            LockSupport.parkNanos(200_000);
        }
        return blame(Reason.ABORTED, peer, " gave up on a call, and has not said why");
    }

    private CommunicationException differentCalls() {
        List<CallSignature> calls = IntStream.range(0, members.size())
                .mapToObj(member -> new CallSignature(status.detail(member, 0), status.detail(member, 1)))
                .toList();
        return CallSignature.mismatch(members, calls);
    }

    private CommunicationException differentTransfers(int peer) {
        return new CommunicationException(
                Reason.MISMATCH,
                List.of(members.get(peer), members.get(self)),
                name(peer) + " sent " + elements(0) + ", but " + name(self) + " expected " + elements(1));
    }

    private String elements(int side) {
        DataType type = Stream.of(DataType.values())
                .filter(each -> KernelCodes.of(each) == status.detail(side, 1))
                .findFirst()
                .orElseThrow();
        return status.detail(side, 0) / type.bytes() + " " + type;
    }

    private CommunicationException blame(Reason reason, int member, String predicate) {
        return new CommunicationException(reason, List.of(members.get(member)), name(member) + predicate);
    }

    private String name(int member) {
        return "rank " + members.get(member);
    }
}

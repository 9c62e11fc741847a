package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.ANY_CLOSED;
import static dev.muster.cpu.internal.collective.ControlFile.ANY_FAILED;
import static dev.muster.cpu.internal.collective.ControlFile.BLAMED_COUNT;
import static dev.muster.cpu.internal.collective.ControlFile.BLAMED_RANKS;
import static dev.muster.cpu.internal.collective.ControlFile.CONFIRMED_STEP;
import static dev.muster.cpu.internal.collective.ControlFile.MOST_BLAMED;
import static dev.muster.cpu.internal.collective.ControlFile.MOST_TEXT_BYTES;
import static dev.muster.cpu.internal.collective.ControlFile.REASON;
import static dev.muster.cpu.internal.collective.ControlFile.STATE;
import static dev.muster.cpu.internal.collective.ControlFile.TEXT;
import static dev.muster.cpu.internal.collective.ControlFile.TEXT_BYTES;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.cpu.internal.memory.RankDirectory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Who is in the group, and whether each member is present, has closed, has failed or has died.
 *
 * <p>A member that gives up takes its buffers back while a slow peer may still be reading them. That is made safe as in
 * a sequence lock. The member sets the group's failure flag and passes a full fence before its program can write. The
 * peer passes an acquire fence after its last read, and then looks at the flag. If it read anything written after the
 * failure, it sees the flag, and throws instead of returning. An acquiring load of the flag alone would not do: it
 * holds later loads back, but lets earlier ones sink below it.
 */
@SuppressWarnings("EnumOrdinal") // Members have agreed on a version, and the ordinals never outlive the group.
final class Membership {
    private static final long PRESENT = 1;
    private static final long CLOSED = 2;
    private static final long FAILED = 3;

    private final ControlFile file;
    private final int self;
    private final List<Integer> worldRanks;
    private final RankDirectory directory;
    private final List<String> directoryNames;

    /** The members in this JVM. */
    private final long threads;

    /** The last step of the last call that this member finished. A stale value only makes peers more careful. */
    private final AtomicLong confirmedStep = new AtomicLong();

    Membership(
            ControlFile file,
            int self,
            List<Integer> worldRanks,
            RankDirectory directory,
            List<String> directoryNames) {
        this.file = file;
        this.self = self;
        this.worldRanks = worldRanks;
        this.directory = directory;
        this.directoryNames = directoryNames;
        threads = directoryNames.stream().filter(directory::isInThisJvm).count();
    }

    /** Returns whether some peer is a thread of this JVM. */
    boolean isSimulated() {
        return threads > 1;
    }

    int self() {
        return self;
    }

    int size() {
        return worldRanks.size();
    }

    Path directoryOf(int member) {
        return directory.sibling(directoryNames.get(member));
    }

    void announcePresence() {
        file.setRelease(file.status(self) + STATE, PRESENT);
    }

    boolean hasAppeared(int member) {
        return state(member) != 0;
    }

    void announceClose() {
        if (state(self) != FAILED) {
            file.setRelease(file.status(self) + STATE, CLOSED);
            file.setRelease(ANY_CLOSED, 1);
        }
    }

    /** Sets the failure flag, even if there is no heap left to describe the cause with. */
    void announceFailure(CommunicationException cause) {
        long status = file.status(self);
        try {
            describeFailure(status, cause);
        } finally {
            file.set(status + REASON, cause.reason().ordinal());
            file.set(status + CONFIRMED_STEP, confirmedStep.get());
            file.setRelease(status + STATE, FAILED);
            file.setRelease(ANY_FAILED, 1);
            VarHandle.fullFence();
        }
    }

    private void describeFailure(long status, CommunicationException cause) {
        List<Integer> blamed = cause.ranks().stream().limit(MOST_BLAMED).toList();
        for (int i = 0; i < blamed.size(); i++) {
            file.set(status + BLAMED_RANKS + (long) i * Long.BYTES, blamed.get(i));
        }
        byte[] text = String.valueOf(cause.getMessage()).getBytes(UTF_8);
        int textBytes = Math.min(text.length, MOST_TEXT_BYTES);
        MemorySegment.copy(text, 0, file.segment(), JAVA_BYTE, status + TEXT, textBytes);
        file.set(status + TEXT_BYTES, textBytes);
        file.set(status + BLAMED_COUNT, blamed.size());
    }

    /** Throws if any member has failed. */
    void checkNoFailure() {
        CommunicationException failure = failureBefore(Long.MAX_VALUE);
        if (failure != null) {
            throw failure;
        }
    }

    /** Ends a call whose last step and last read are done, unless a member gave up before finishing it. */
    void confirm(long step) {
        VarHandle.acquireFence();
        CommunicationException failure = failureBefore(step);
        if (failure != null) {
            throw failure;
        }
        confirmedStep.setRelease(step);
    }

    /** Throws if what was just read from a member that is waiting for its receipt may have been taken back. */
    void checkStillExposed(int member) {
        VarHandle.acquireFence();
        if (file.getAcquire(ANY_FAILED) != 0 && state(member) == FAILED) {
            throw failureOf(member);
        }
    }

    /**
     * Returns the failure that ends a wait for the {@code awaited} members. A close concerns only those who need the
     * member that closed, so one that gave up over it counts only if it is awaited itself.
     */
    @Nullable
    CommunicationException failure(IntPredicate awaited) {
        if (file.getAcquire(ANY_FAILED) == 0) {
            return null;
        }
        for (int member = 0; member < size(); member++) {
            if (state(member) == FAILED
                    && (file.get(file.status(member) + REASON) != Reason.PEER_CLOSED.ordinal()
                            || awaited.test(member))) {
                return failureOf(member);
            }
        }
        return null;
    }

    private @Nullable CommunicationException failureBefore(long step) {
        if (file.getAcquire(ANY_FAILED) == 0) {
            return null;
        }
        for (int member = 0; member < size(); member++) {
            if (state(member) == FAILED && file.get(file.status(member) + CONFIRMED_STEP) < step) {
                return failureOf(member);
            }
        }
        return null;
    }

    private CommunicationException failureOf(int member) {
        long status = file.status(member);
        Reason reason = Reason.values()[(int) file.get(status + REASON)];
        if (file.get(status + TEXT_BYTES) == 0) {
            return blame(reason, List.of(worldRank(member)), "failed, and was unable to say why");
        }
        List<Integer> blamed = IntStream.range(0, (int) file.get(status + BLAMED_COUNT))
                .mapToObj(i -> (int) file.get(status + BLAMED_RANKS + (long) i * Long.BYTES))
                .toList();
        byte[] text = file.segment()
                .asSlice(status + TEXT, file.get(status + TEXT_BYTES))
                .toArray(JAVA_BYTE);
        return new CommunicationException(reason, blamed, new String(text, UTF_8));
    }

    /** Returns the failure to report if one of the awaited members has closed. */
    @Nullable
    CommunicationException closure(IntPredicate awaited) {
        if (file.getAcquire(ANY_CLOSED) == 0) {
            return null;
        }
        for (int member = 0; member < size(); member++) {
            if (state(member) == CLOSED && awaited.test(member)) {
                IntPredicate missed = other -> state(other) == CLOSED && awaited.test(other);
                return blame(Reason.PEER_CLOSED, missed, "closed the group before this call");
            }
        }
        return null;
    }

    /** Returns the failure to report if a member has ended without closing. It costs some system calls for each. */
    @Nullable
    CommunicationException death() {
        if (threads == size()) {
            return null;
        }
        // The state is read again because a member closes before it gives up its directory.
        List<Integer> dead = select(member ->
                state(member) == PRESENT && directory.isGone(directoryNames.get(member)) && state(member) == PRESENT);
        return dead.isEmpty() ? null : blame(Reason.PEER_DIED, dead, "died");
    }

    void removeFilesOfDeadMembers() {
        directoryNames.forEach(directory::removeIfGone);
    }

    CommunicationException blame(Reason reason, IntPredicate atFault, String predicate) {
        return blame(reason, select(atFault), predicate);
    }

    private CommunicationException blame(Reason reason, List<Integer> blamed, String predicate) {
        String names = blamed.stream().map(String::valueOf).collect(joining(", "));
        return new CommunicationException(
                reason, blamed, (blamed.size() == 1 ? "rank " : "ranks ") + names + " " + predicate);
    }

    /** Returns the world ranks of the members that pass a test. */
    List<Integer> select(IntPredicate test) {
        return IntStream.range(0, size()).filter(test).mapToObj(worldRanks::get).toList();
    }

    int worldRank(int member) {
        return worldRanks.get(member);
    }

    private long state(int member) {
        return file.getAcquire(file.status(member) + STATE);
    }
}

package dev.muster.cpu.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.cpu.internal.memory.RankDirectory;
import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.provider.Setting;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/** Member 0 exposes memory to member 1, and gives up at about the time when that reads it. */
final class ExposedBuffer {
    private static final int BYTES = 4096;
    private static final int LONGEST_DELAY_SPINS = 32;
    private static final ControlFile.Layout LAYOUT = new ControlFile.Layout(2, BYTES);
    private static final CommunicationException CAUSE = new CommunicationException(Reason.ABORTED, List.of(0), "");
    private static final RankDirectory DIRECTORY = anyDirectory();

    private final ControlFile file = new ControlFile(Arena.ofAuto().allocate(LAYOUT.region(2), Long.BYTES), LAYOUT);
    private final MemorySegment exposed = file.segment().asSlice(file.stage(0, 0), BYTES);
    private final MemorySegment copy = file.segment().asSlice(file.stage(1, 0), BYTES);
    private final Membership owner = membership(0);
    private final Membership reader = membership(1);

    /** A membership needs one, though only to look for dead members. It lasts as long as the JVM. */
    private static RankDirectory anyDirectory() {
        Rank rank = Muster.join(JoinOptions.builder()
                .worldRank(0, 1)
                .set(Setting.SHARED_MEMORY_DIRECTORY, Path.of("").toAbsolutePath())
                .build());
        return SharedMemory.of(rank.context()).directory();
    }

    private Membership membership(int member) {
        return new Membership(file, member, List.of(0, 1), DIRECTORY, List.of());
    }

    /** Brings the two actors to within a few hundred nanoseconds of each other, with either ahead. */
    void meet(int member) {
        file.setRelease(file.post(member, 1), 1);
        while (file.getAcquire(file.post(1 - member, 1)) == 0) {
            Thread.onSpinWait();
        }
        for (int spins = ThreadLocalRandom.current().nextInt(LONGEST_DELAY_SPINS); spins > 0; spins--) {
            Thread.onSpinWait();
        }
    }

    void giveUp() {
        meet(0);
        owner.announceFailure(CAUSE);
        exposed.set(JAVA_LONG, BYTES - Long.BYTES, 1);
    }

    /** Returns whether the reader has got something that the owner wrote after giving up. */
    boolean read() {
        return copy.copyFrom(exposed).get(JAVA_LONG, BYTES - Long.BYTES) != 0;
    }

    /** Returns whether a check lets the reader's call succeed. */
    boolean passes(Consumer<Membership> check) {
        try {
            check.accept(reader);
            return true;
        } catch (CommunicationException e) {
            if (e.reason() != CAUSE.reason() || !e.ranks().equals(CAUSE.ranks())) {
                throw new AssertionError("the failure was seen before its description", e);
            }
            return false;
        }
    }
}

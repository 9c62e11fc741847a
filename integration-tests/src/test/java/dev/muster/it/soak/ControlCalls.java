package dev.muster.it.soak;

import static dev.muster.memory.DataType.INT64;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/** The checked calls that the testkit's trials lack: a barrier, a message, and many calls in flight at once. */
final class ControlCalls {
    private static final int CHAINED_CALLS = 8;

    static final int CALLS = 2 + CHAINED_CALLS;

    /** Long enough for the peers to go from spinning through yielding to sleeping. */
    private static final long LONGEST_DELAY_NANOS = 3_000_000;

    private final Rank rank;
    private final Communicator group;
    private final SharedProgress progress;
    private final SplittableRandom random;

    /** All members give the same seed. */
    ControlCalls(Rank rank, Communicator group, SharedProgress progress, long seed) {
        this.rank = rank;
        this.group = group;
        this.progress = progress;
        random = new SplittableRandom(seed);
    }

    void runWorkload() {
        barrier();
        message();
        chain();
    }

    private void barrier() {
        long barrier = random.nextLong();
        delayOneMember();
        progress.arrive(rank.worldRank(), barrier);
        group.barrier();
        for (int member : group.members()) {
            if (!progress.hasArrived(member, barrier)) {
                throw new AssertionError("a barrier ended before rank " + member + " had come to it");
            }
        }
    }

    private void message() {
        int root = random.nextInt(group.size());
        byte[] message = new byte[random.nextInt(1 << random.nextInt(19))];
        random.nextBytes(message);
        delayOneMember();
        if (group.rank() == root) {
            group.broadcastMessage(message);
            return;
        }
        // A root that has given up and closed ends the wait without a message, and the next call throws.
        byte[] received = group.receiveMessage(root).orElseGet(() -> {
            group.barrier();
            throw new AssertionError("no message came from a root that is still there");
        });
        if (!Arrays.equals(received, message)) {
            throw new AssertionError("wrong message of " + message.length + " bytes from member " + root);
        }
    }

    /** Each all-reduce takes the result of the one before, on either of two streams, and nothing waits in between. */
    private void chain() {
        int count = 1 + random.nextInt(1 << random.nextInt(14));
        long salt = random.nextLong();
        try (Buffer buffer = rank.allocate(INT64, count);
                DeviceStream first = rank.newStream();
                DeviceStream second = rank.newStream()) {
            for (int i = 0; i < count; i++) {
                buffer.segment().setAtIndex(JAVA_LONG, i, (salt + i) * (group.rank() + 1));
            }
            for (int call = 0; call < CHAINED_CALLS; call++) {
                group.on(random.nextBoolean() ? first : second).allReduce(buffer, buffer, SUM);
            }
            group.synchronize();
            long factor =
                    LongStream.rangeClosed(1, group.size()).sum() * Math.powExact(group.size(), CHAINED_CALLS - 1);
            for (int i = 0; i < count; i++) {
                if (buffer.segment().getAtIndex(JAVA_LONG, i) != (salt + i) * factor) {
                    throw new AssertionError("wrong element " + i + " of " + count + " after chained all-reduces");
                }
            }
        }
    }

    private void delayOneMember() {
        long nanos = random.nextLong(LONGEST_DELAY_NANOS);
        if (random.nextInt(group.size()) == group.rank()) {
            LockSupport.parkNanos(nanos);
        }
    }
}

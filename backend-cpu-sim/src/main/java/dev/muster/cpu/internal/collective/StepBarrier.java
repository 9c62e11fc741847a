package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.COUNT;
import static dev.muster.cpu.internal.collective.ControlFile.FLAG;

import dev.muster.collective.Call;
import dev.muster.internal.backend.CallSignature;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The barrier that every collective is made of. In a step each member posts a flag, and waits for everyone else's. A flag
 * is the header of the call's {@link CallSignature}, marked with the low bits of the step's number, so every step also
 * checks that the members make the same call.
 *
 * <p>Posts and stages alternate between two copies. A member writes those of step s + 2 only after it has seen every
 * post of step s + 1, and a peer makes that post only when it has finished reading step s. So what a step carries stays
 * valid until the reader takes the next, and a call that exposes no buffer needs no barrier at its end.
 *
 * <p>A pair has two slots in all: for step s + 1 a member writes to the one that it has read in step s, which nobody
 * else reads. So it finishes reading before it writes anything for the next step or for a send. And once a step has
 * succeeded it does not read its own post or stage, where the peer may be writing.
 */
final class StepBarrier {
    private static final long MARK = CallSignature.FREE_BITS;

    private final ControlFile file;
    private final Membership membership;
    private final PeerWait wait;
    private final int self;
    private final int size;
    private final PeerWait.Awaited absent = this::isAbsent;
    private long header;
    private long count;
    private long step;
    private long bytesRead;

    /** The steps that a member has taken, and the bytes that it has read from its peers. */
    record Cost(long steps, long bytes) {}

    StepBarrier(ControlFile file, Membership membership, PeerWait wait) {
        this.file = file;
        this.membership = membership;
        this.wait = wait;
        self = membership.self();
        size = membership.size();
    }

    void begin(Call call) {
        membership.checkNoFailure();
        header = CallSignature.headerOf(call, size);
        count = CallSignature.countOf(call, size);
    }

    /** Returns the last step taken, whose posts and stages may be read. */
    long current() {
        return step;
    }

    /** Returns the step to come, whose post and stage this member may write. */
    long next() {
        return step + 1;
    }

    /** Publishes what was written for the next step, and returns when all members have done so for the same call. */
    void take(Call call) {
        post();
        await(call);
    }

    /** Starts a step. What a member does from here until {@link #await} overlaps with the flags' way between cores. */
    void post() {
        long post = file.post(self, ++step);
        file.set(post + COUNT, count);
        file.setRelease(post + FLAG, header | (step & MARK));
    }

    /** Ends the step that was posted. */
    void await(Call call) {
        boolean agreed = true;
        int peer = previous(self);
        do {
            long post = file.post(peer, step);
            long flag = readFlag(post);
            if (!marks(flag, step)) {
                flag = awaitFlag(call, post);
            }
            agreed &= (flag & ~MARK) == header && file.get(post + COUNT) == count;
            peer = previous(peer);
        } while (peer != self);
        if (!agreed) {
            // All members see the same posts, and so blame the same ranks.
            throw CallSignature.mismatch(
                    membership.select(_ -> true),
                    IntStream.range(0, size)
                            .mapToObj(member -> signatureAt(file.post(member, step)))
                            .toList());
        }
    }

    private long awaitFlag(Call call, long post) {
        long flag;
        do {
            wait.pause(call, absent);
            flag = readFlag(post);
        } while (!marks(flag, step));
        wait.reset();
        return flag;
    }

    /** The acquire pairs with the release of {@link #post}, and so shows the count and the data of the step. */
    private long readFlag(long post) {
        return file.getAcquire(post + FLAG);
    }

    private int previous(int member) {
        return (member == 0 ? size : member) - 1;
    }

    /** Returns whether a flag is that of a step, given that it is fewer than 16 steps from it. */
    private static boolean marks(long flag, long step) {
        return ((flag ^ step) & MARK) == 0;
    }

    void countRead(long bytes) {
        bytesRead += bytes;
    }

    Cost cost() {
        return new Cost(step, bytesRead);
    }

    /** Ends a call after its last read. */
    void end() {
        membership.confirm(step);
    }

    /** Returns the call in which a peer has posted the step to come, or null if it has not. */
    @Nullable
    CallSignature callAhead(int peer) {
        long post = file.post(peer, next());
        return marks(file.getAcquire(post + FLAG), next()) ? signatureAt(post) : null;
    }

    private CallSignature signatureAt(long post) {
        return new CallSignature(file.getAcquire(post + FLAG) & ~MARK, file.get(post + COUNT));
    }

    private boolean isAbsent(int member) {
        return member != self && !marks(file.getAcquire(file.post(member, step) + FLAG), step);
    }
}

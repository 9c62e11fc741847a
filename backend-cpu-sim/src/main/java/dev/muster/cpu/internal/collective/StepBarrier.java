package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.FLAG;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.muster.collective.Call;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The barrier that every collective is made of. In a step each member posts a flag, and waits for everyone else's.
 *
 * <p>Posts and stages alternate between two copies. A member writes those of step s + 2 only after it has seen every
 * post of step s + 1, and a peer makes that post only when it has finished reading step s. So what a step carries
 * stays valid until the reader takes the next, and a call that lends nothing needs no barrier at its end.
 *
 * <p>A pair has two slots in all: for step s + 1 a member writes to the one that it has read in step s, which nobody
 * else reads. So it finishes reading before it writes anything for the next step or for a send. And once a step has
 * succeeded it does not read its own post or stage, where the peer may be writing.
 */
final class StepBarrier {
    private final ControlFile file;
    private final Membership roster;
    private final PeerWait waiter;
    private final CallLog log;
    private final int self;
    private final int size;
    private final Signature signature = new Signature();
    private final PeerWait.Awaited absent = this::isAbsent;
    private long step;
    private long flagsRead;
    private long bytesRead;

    /** The flags that a member has waited for and the bytes that it has read from peers: what algorithms are chosen by. */
    record Cost(long flags, long bytes) {}

    StepBarrier(ControlFile file, Membership roster, PeerWait waiter, CallLog log) {
        this.log = log;
        this.file = file;
        this.roster = roster;
        this.waiter = waiter;
        self = roster.self();
        size = roster.size();
    }

    void begin(Call call) {
        roster.checkNoFailure();
        signature.set(call, size);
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
        signature.writeDetails(file, post);
        file.setRelease(post + FLAG, signature.flag(step));
    }

    /** Ends the step that was posted. */
    void await(Call call) {
        log.add(call, signature);
        boolean agreed = true;
        for (int distance = 1; distance < size; distance++) {
            long theirs = file.post(self < distance ? self - distance + size : self - distance, step);
            long flag = file.getAcquire(theirs + FLAG);
            waiter.reset();
            while (!Signature.marks(flag, step)) {
                waiter.pause(call, absent);
                flag = file.getAcquire(theirs + FLAG);
            }
            flagsRead++;
            agreed &= signature.matches(flag, file, theirs);
        }
        if (!agreed) {
            throw mismatch();
        }
    }

    void countRead(long bytes) {
        bytesRead += bytes;
    }

    Cost cost() {
        return new Cost(flagsRead, bytesRead);
    }

    /** Ends a call after its last read. */
    void end() {
        roster.settle(step);
    }

    /** Describes the call in which a peer has posted the step to come, or returns null if it has not. */
    @Nullable
    String callAhead(int peer) {
        long post = file.post(peer, next());
        long flag = file.getAcquire(post + FLAG);
        return Signature.marks(flag, next()) ? Signature.describe(flag, file, post) : null;
    }

    private boolean isAbsent(int member) {
        return member != self && !Signature.marks(file.getAcquire(file.post(member, step) + FLAG), step);
    }

    /** All members see the same posts, and so blame the same ranks: those that differ from the most common call. */
    private CommunicationException mismatch() {
        List<String> calls = IntStream.range(0, size)
                .mapToLong(member -> file.post(member, step))
                .mapToObj(post -> Signature.describe(file.getAcquire(post + FLAG), file, post))
                .toList();
        Map<String, Long> votes = calls.stream().collect(groupingBy(text -> text, LinkedHashMap::new, counting()));
        String common =
                Collections.max(votes.entrySet(), Map.Entry.comparingByValue()).getKey();
        IntPredicate differs = member -> !calls.get(member).equals(common);
        int odd = IntStream.range(0, size).filter(differs).findFirst().orElseThrow();
        return new CommunicationException(
                Reason.MISMATCH,
                roster.select(differs),
                "rank " + roster.worldRank(calls.indexOf(common)) + " called " + common + ", but rank "
                        + roster.worldRank(odd) + " called " + calls.get(odd));
    }
}

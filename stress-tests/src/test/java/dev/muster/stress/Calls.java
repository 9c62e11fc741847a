package dev.muster.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.util.List;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressMeta;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/**
 * Whole calls through the public API. Both actors go through jcstress's states in the same order, so one pair of ranks
 * serves them all, and each call races with the calls before and after it.
 */
@Outcome(id = "true, true", expect = ACCEPTABLE, desc = "Both members got the right bytes")
@Outcome(expect = FORBIDDEN, desc = "A member read too early or too late")
public final class Calls {
    private static final List<Member> PAIR = Member.pair();

    private Calls() {}

    /** A message that lies right behind its flag, in a post that the peer writes to a step later. */
    @JCStressTest
    @JCStressMeta(Calls.class)
    @State
    public static class BehindFlag {
        @Actor
        public void first(ZZ_Result result) {
            result.r1 = call(PAIR.get(0));
        }

        @Actor
        public void second(ZZ_Result result) {
            result.r2 = call(PAIR.get(1));
        }

        private static boolean call(Member member) {
            return member.allReduce(112);
        }
    }

    /** Messages in the stages, in one shot and in two, with no barrier between a call and the next. */
    @JCStressTest
    @JCStressMeta(Calls.class)
    @State
    public static class Staged {
        @Actor
        public void first(ZZ_Result result) {
            result.r1 = call(PAIR.get(0));
        }

        @Actor
        public void second(ZZ_Result result) {
            result.r2 = call(PAIR.get(1));
        }

        private static boolean call(Member member) {
            return member.allReduce(1024) & member.allReduce(33_000);
        }
    }

    /** Memory that the peer reads in place, in one round and in two. */
    @JCStressTest
    @JCStressMeta(Calls.class)
    @State
    public static class Mapped {
        @Actor
        public void first(ZZ_Result result) {
            result.r1 = call(PAIR.get(0));
        }

        @Actor
        public void second(ZZ_Result result) {
            result.r2 = call(PAIR.get(1));
        }

        private static boolean call(Member member) {
            return member.broadcast(5000) & member.allReduce(Member.MOST_BYTES);
        }
    }

    /** Sends, staged and mapped, between collectives whose stages they borrow. */
    @JCStressTest
    @JCStressMeta(Calls.class)
    @State
    public static class Exchanged {
        @Actor
        public void first(ZZ_Result result) {
            result.r1 = call(PAIR.get(0));
        }

        @Actor
        public void second(ZZ_Result result) {
            result.r2 = call(PAIR.get(1));
        }

        private static boolean call(Member member) {
            return member.allReduce(1024) & member.exchange(1024) & member.exchange(5000);
        }
    }
}

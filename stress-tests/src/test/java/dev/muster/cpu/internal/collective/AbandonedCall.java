package dev.muster.cpu.internal.collective;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressMeta;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** A call must not succeed on memory that its owner has taken back. A group fails once, so each state has its own. */
@Outcome(id = "false, true", expect = ACCEPTABLE, desc = "The reader finished in time")
@Outcome(id = "false, false", expect = ACCEPTABLE, desc = "The reader threw, to be safe")
@Outcome(id = "true, false", expect = ACCEPTABLE, desc = "The reader got overwritten data, and threw")
@Outcome(id = "true, true", expect = FORBIDDEN, desc = "The reader returned overwritten data")
public final class AbandonedCall {
    private AbandonedCall() {}

    /** The check that ends a collective call. */
    @JCStressTest
    @JCStressMeta(AbandonedCall.class)
    @State
    public static class Collective {
        private final ExposedBuffer buffer = new ExposedBuffer();

        @Actor
        public void owner() {
            buffer.giveUp();
        }

        @Actor
        public void reader(ZZ_Result result) {
            buffer.meet(1);
            result.r1 = buffer.read();
            result.r2 = buffer.passes(membership -> membership.confirm(1));
        }
    }

    /** The check before a receipt. */
    @JCStressTest
    @JCStressMeta(AbandonedCall.class)
    @State
    public static class Receive {
        private final ExposedBuffer buffer = new ExposedBuffer();

        @Actor
        public void owner() {
            buffer.giveUp();
        }

        @Actor
        public void reader(ZZ_Result result) {
            buffer.meet(1);
            result.r1 = buffer.read();
            result.r2 = buffer.passes(membership -> membership.checkStillExposed(0));
        }
    }

    /** Wrong on purpose: the two loads in the order that a processor may choose if there is no fence between them. */
    @JCStressTest
    @JCStressMeta(AbandonedCall.class)
    @State
    public static class Weakened {
        private final ExposedBuffer buffer = new ExposedBuffer();

        @Actor
        public void owner() {
            buffer.giveUp();
        }

        @Actor
        public void reader(ZZ_Result result) {
            buffer.meet(1);
            result.r2 = buffer.passes(membership -> membership.confirm(1));
            result.r1 = buffer.read();
        }
    }
}

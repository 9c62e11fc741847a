package dev.muster.testkit;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.MemoryKind;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** A backend whose transfers return at once, as buffered sends do, and whose barrier hears nothing of peers. */
final class BufferingProvider extends WrappingProvider {
    BufferingProvider() {
        super("buffering", "cpu", MemoryKind.HOST);
    }

    @Override
    protected Collective wrap(GroupContext group, Collective cpu) {
        return new ForwardingCollective(cpu) {
            @Override
            public void exchange(Call call, Batch batch) {}

            @Override
            public void barrier(Call call) {
                while (call.remainingNanos() > 0) {
                    call.checkAborted();
                    LockSupport.parkNanos(1_000_000);
                }
                throw new CommunicationException(Reason.TIMEOUT, List.of(), "no peer came");
            }
        };
    }
}

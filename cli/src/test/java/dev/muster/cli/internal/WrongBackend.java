package dev.muster.cli.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.lang.foreign.MemorySegment;

/** The backend {@code wrong}: {@code cpu} with an all-reduce that is at fault on rank 1. */
public final class WrongBackend extends WrappingProvider {
    /** Names the {@link Fault}; without one the backend is unavailable. */
    public static final Setting<String> FAULT = Setting.ofString("MUSTER_TEST_FAULT");

    /** What happens to the result. */
    public enum Fault {
        /** One bit of the last element is flipped. */
        ONE_BIT,
        /** The destination keeps what it held. */
        NOT_WRITTEN,
        /** Every element but the first is that of the position before. */
        SHIFTED,
        /** It is this rank's own input. */
        OWN_INPUT
    }

    public WrongBackend() {
        super("wrong", "cpu", MemoryKind.HOST);
    }

    @Override
    public Availability probe(Settings settings) {
        return settings.get(FAULT).isPresent()
                ? Availability.available()
                : Availability.unavailable("it has no fault", "set " + FAULT);
    }

    @Override
    protected Collective wrap(GroupContext group, Collective cpu) {
        Fault fault = Fault.valueOf(group.owner().settings().get(FAULT).orElseThrow());
        return new ForwardingCollective(cpu) {
            @Override
            public void allReduce(Call call) {
                MemorySegment input = copyOf(
                        call.source().slice(call.sourceOffset(), call.count()).segment());
                MemorySegment result = call.destination()
                        .slice(call.destinationOffset(), call.count())
                        .segment();
                MemorySegment before = copyOf(result);
                super.allReduce(call);
                if (group.rank() == 1) {
                    int width = call.type().bytes();
                    long last = result.byteSize() - width;
                    switch (fault) {
                        case ONE_BIT -> result.set(JAVA_BYTE, last, (byte) (result.get(JAVA_BYTE, last) ^ 1));
                        case NOT_WRITTEN -> result.copyFrom(before);
                        case SHIFTED -> MemorySegment.copy(result, 0, result, width, last);
                        case OWN_INPUT -> result.copyFrom(input);
                    }
                }
            }
        };
    }

    private static MemorySegment copyOf(MemorySegment memory) {
        return MemorySegment.ofArray(memory.toArray(JAVA_BYTE));
    }
}

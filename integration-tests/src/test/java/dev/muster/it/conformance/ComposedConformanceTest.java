package dev.muster.it.conformance;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.testkit.CollectiveConformance;
import org.junit.jupiter.api.Tag;

/**
 * The least that a backend can be, so that every operation is composed. Its sends wait for their receives, which shows
 * any composition that counts on buffering.
 */
@Tag("thorough")
class ComposedConformanceTest extends CollectiveConformance {
    @Override
    protected CollectiveProvider provider() {
        return new CpuWrapper((_, cpu) -> new ExchangeOnly(cpu), Property.RANK_ORDER, Property.FP32_ACCUMULATION);
    }

    /** Twice the scratch that reductions are composed in. */
    @Override
    protected long largestBytes() {
        return 512 << 10;
    }

    private record ExchangeOnly(Collective cpu) implements Collective {
        @Override
        public void exchange(Call call, Batch batch) {
            cpu.exchange(call, batch);
        }

        @Override
        public void abort(CommunicationException cause) {
            cpu.abort(cause);
        }

        @Override
        public void close() {
            cpu.close();
        }
    }
}

package dev.muster.it.mpi;

import dev.muster.JoinOptions;
import dev.muster.provider.Setting;
import java.util.Map;
import java.util.Set;

/** The same in the checking mode, over TCP, and with chunks that are small and cut through elements. */
abstract class CheckedMpiConformance extends MpiConformance {
    private static final int CHUNK_BYTES = 4099;

    CheckedMpiConformance(Mpirun mpirun) {
        super(mpirun);
    }

    @Override
    protected void configure(JoinOptions.Builder options, int rank) {
        options.checkCalls(true).set(Setting.STAGING_BYTES, CHUNK_BYTES + rank);
    }

    @Override
    protected void environment(Map<String, String> variables, int rank) {
        variables.putAll(mpirun.overTcp());
    }

    @Override
    protected Set<Long> thresholds(int groupSize) {
        return Set.of((long) CHUNK_BYTES, 2L * CHUNK_BYTES, 3L * CHUNK_BYTES);
    }

    @Override
    protected long largestBytes() {
        return 4 << 10;
    }
}

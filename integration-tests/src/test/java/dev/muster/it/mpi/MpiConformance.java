package dev.muster.it.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.CollectiveProvider;
import dev.muster.testkit.ProcessConformance;
import java.util.List;
import java.util.ServiceLoader;
import java.util.Set;

/** The {@code mpi} backend on a real library, under its own launcher. */
abstract class MpiConformance extends ProcessConformance {
    final Mpirun mpirun;

    MpiConformance(Mpirun mpirun) {
        this.mpirun = mpirun;
    }

    @Override
    protected CollectiveProvider provider() {
        for (CollectiveProvider provider : ServiceLoader.load(CollectiveProvider.class)) {
            if (provider.name().equals("mpi")) {
                return provider;
            }
        }
        throw new AssertionError("mpi is not on the class path");
    }

    @Override
    protected Set<Integer> worldSizes() {
        return Set.of(2, 3);
    }

    /** Past the point at which a chunk's stage is used a second time. */
    @Override
    protected long largestBytes() {
        return 2 << 20;
    }

    @Override
    protected List<String> launcher(int processes) {
        return mpirun.local(processes);
    }

    @Override
    protected List<String> jvmOptions(int rank) {
        return Job.JVM_OPTIONS;
    }

    /** The libraries complain of messages and requests that are left over when they are finalised. */
    @Override
    protected void checkOutput(String output, int rank) {
        assertThat(output).isEmpty();
    }
}

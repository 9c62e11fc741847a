package dev.muster.it.mpi;

import org.junit.jupiter.api.Tag;

@Tag("thorough")
class CheckedMpichConformanceTest extends CheckedMpiConformance {
    CheckedMpichConformanceTest() {
        super(Mpirun.MPICH);
    }
}

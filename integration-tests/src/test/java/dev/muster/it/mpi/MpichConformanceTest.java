package dev.muster.it.mpi;

import org.junit.jupiter.api.Tag;

@Tag("thorough")
class MpichConformanceTest extends MpiConformance {
    MpichConformanceTest() {
        super(Mpirun.MPICH);
    }
}

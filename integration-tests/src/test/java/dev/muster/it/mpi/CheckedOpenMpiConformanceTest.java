package dev.muster.it.mpi;

import org.junit.jupiter.api.Tag;

@Tag("thorough")
class CheckedOpenMpiConformanceTest extends CheckedMpiConformance {
    CheckedOpenMpiConformanceTest() {
        super(Mpirun.OPENMPI);
    }
}

package dev.muster.it.mpi;

import org.junit.jupiter.api.Tag;

@Tag("thorough")
class OpenMpiConformanceTest extends MpiConformance {
    OpenMpiConformanceTest() {
        super(Mpirun.OPENMPI);
    }
}

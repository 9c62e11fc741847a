package dev.muster.it.mpi;

class CheckedMpichConformanceTest extends CheckedMpiConformance {
    CheckedMpichConformanceTest() {
        super(Mpirun.MPICH);
    }
}

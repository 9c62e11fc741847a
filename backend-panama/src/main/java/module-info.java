/** NCCL, CUDA memory and green contexts, and MPI. */
module dev.muster.panama {
    requires dev.muster.api;
}

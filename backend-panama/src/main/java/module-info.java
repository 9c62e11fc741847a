/** NCCL, CUDA memory and green contexts, and MPI. */
module dev.muster.panama {
    requires dev.muster.api;
    requires dev.muster.cuda;

    provides dev.muster.collective.CollectiveProvider with
            dev.muster.panama.internal.mpi.MpiProvider,
            dev.muster.panama.internal.nccl.NcclProvider;
    provides dev.muster.memory.DeviceProvider with
            dev.muster.panama.internal.driver.PanamaDeviceProvider;
    provides dev.muster.partition.PartitionedStreamsProvider with
            dev.muster.panama.internal.green.GreenContextProvider;
    provides dev.muster.rendezvous.RendezvousProvider with
            dev.muster.panama.internal.mpi.MpiRendezvousProvider;
}

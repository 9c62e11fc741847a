/** Host memory, and collectives in shared memory between threads or processes. */
module dev.muster.cpu {
    requires dev.muster.api;
    requires java.logging;
    requires jdk.net;
    requires static jdk.incubator.vector;

    provides dev.muster.collective.CollectiveProvider with
            dev.muster.cpu.internal.collective.CpuProvider;
    provides dev.muster.memory.DeviceProvider with
            dev.muster.cpu.internal.device.HostDeviceProvider;
    provides dev.muster.partition.PartitionedStreamsProvider with
            dev.muster.cpu.internal.partition.SimulatedGpuProvider;
    provides dev.muster.scan.ScanKernelProvider with
            dev.muster.cpu.internal.scan.JavaKernelProvider,
            dev.muster.cpu.internal.scan.AparapiKernelProvider;
}

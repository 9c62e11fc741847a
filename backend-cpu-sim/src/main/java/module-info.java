/** Host memory; collectives in shared memory between threads or processes, and over TCP between hosts. */
module dev.muster.cpu {
    requires dev.muster.api;
    requires java.logging;
    requires jdk.net;
    requires static jdk.incubator.vector;

    provides dev.muster.collective.CollectiveProvider with
            dev.muster.cpu.internal.collective.CpuProvider,
            dev.muster.cpu.internal.tcp.TcpProvider;
    provides dev.muster.memory.DeviceProvider with
            dev.muster.cpu.internal.device.HostDeviceProvider;
    provides dev.muster.partition.PartitionedStreamsProvider with
            dev.muster.cpu.internal.partition.SimulatedGpuProvider;
    provides dev.muster.scan.ScanKernelProvider with
            dev.muster.cpu.internal.scan.JavaKernelProvider,
            dev.muster.cpu.internal.scan.AparapiKernelProvider;
}

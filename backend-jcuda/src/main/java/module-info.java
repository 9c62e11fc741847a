/** CUDA memory and streams, and collective kernels between the GPUs of one host. */
@SuppressWarnings("requires-automatic") // JCuda has no module descriptor.
module dev.muster.jcuda {
    requires dev.muster.api;
    requires dev.muster.cuda;
    requires jcuda;

    provides dev.muster.collective.CollectiveProvider with
            dev.muster.jcuda.internal.collective.CudaIpcProvider;
    provides dev.muster.memory.DeviceProvider with
            dev.muster.jcuda.internal.device.JCudaDeviceProvider;
}

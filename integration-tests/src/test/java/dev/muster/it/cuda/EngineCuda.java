package dev.muster.it.cuda;

import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
import static jcuda.driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL;
import static jcuda.driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL;
import static jcuda.driver.CUstream_flags.CU_STREAM_NON_BLOCKING;
import static jcuda.driver.JCudaDriver.cuCtxGetCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDeviceGetAttribute;
import static jcuda.driver.JCudaDriver.cuDeviceGetCount;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRelease;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuGraphDestroy;
import static jcuda.driver.JCudaDriver.cuGraphExecDestroy;
import static jcuda.driver.JCudaDriver.cuGraphInstantiate;
import static jcuda.driver.JCudaDriver.cuGraphLaunch;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemAllocManaged;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuStreamBeginCapture;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamEndCapture;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Rank;
import dev.muster.jcuda.internal.driver.JCudaLoader;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.partition.Gpu;
import java.util.ArrayList;
import java.util.List;
import jcuda.NativePointerObject;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUgraph;
import jcuda.driver.CUgraphExec;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;

/** What an engine does with the driver itself, on one platform thread, in the primary context of its rank's GPU. */
final class EngineCuda implements AutoCloseable {
    private final CUdevice gpu = new CUdevice();
    private final CUstream stream = new CUstream();
    private final List<CUdeviceptr> memory = new ArrayList<>();
    private final List<CUgraphExec> graphs = new ArrayList<>();
    private final DeviceStream wrapped;

    /** Shows the value that JCuda hides from all but subclasses. */
    private static final class Raw extends NativePointerObject {
        Raw(NativePointerObject object) {
            super(object);
        }

        long value() {
            return getNativePointer();
        }
    }

    EngineCuda(Rank rank) {
        Device device = rank.device(MemoryKind.CUDA);
        String[] ordinals = System.getenv()
                .getOrDefault("MUSTER_CUDA_DEVICES", "" + rank.worldRank())
                .split(",", -1);
        CUcontext context = new CUcontext();
        check(cuDeviceGet(gpu, Integer.parseInt(ordinals[rank.worldRank() % ordinals.length])));
        check(cuDevicePrimaryCtxRetain(context, gpu));
        check(cuCtxPushCurrent(context));
        check(cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
        wrapped = device.wrapStream(new Raw(stream).value());
    }

    DeviceStream stream() {
        return wrapped;
    }

    /** Returns fp32 memory that starts inside an allocation, as a tensor does. Managed memory cannot be exported. */
    Buffer allocate(int count, boolean managed) {
        CUdeviceptr base = new CUdeviceptr();
        long bytes = Math.ceilDiv(4096 + 4L * count, 2 << 20) * (2 << 20);
        check(managed ? cuMemAllocManaged(base, bytes, CU_MEM_ATTACH_GLOBAL) : cuMemAlloc(base, bytes));
        memory.add(base);
        return Buffer.wrap(MemoryKind.CUDA, new Raw(base).value() + 4096, DataType.FP32, count);
    }

    /** Captures work in the strictest mode, and returns what replays it and waits in the driver. */
    Runnable capture(Runnable work) {
        CUgraph graph = new CUgraph();
        CUgraphExec executable = new CUgraphExec();
        check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        work.run();
        check(cuStreamEndCapture(stream, graph));
        check(cuGraphInstantiate(executable, graph, 0));
        check(cuGraphDestroy(graph));
        graphs.add(executable);
        return () -> {
            check(cuGraphLaunch(executable, stream));
            synchronize();
        };
    }

    /** Describes the first GPU as a plan does. */
    static Gpu firstGpu() {
        assertThat(JCudaLoader.probe().toString()).startsWith("available");
        return Gpu.of(
                attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    }

    static int gpuCount() {
        assertThat(JCudaLoader.probe().toString()).startsWith("available");
        int[] count = new int[1];
        check(cuDeviceGetCount(count));
        return count[0];
    }

    private static int attribute(int which) {
        int[] value = new int[1];
        CUdevice gpu = new CUdevice();
        check(cuDeviceGet(gpu, 0));
        check(cuDeviceGetAttribute(value, which, gpu));
        return value[0];
    }

    void synchronize() {
        check(cuStreamSynchronize(stream));
    }

    static long currentContext() {
        CUcontext context = new CUcontext();
        check(cuCtxGetCurrent(context));
        return new Raw(context).value();
    }

    private static void check(int code) {
        assertThat(CUresult.stringFor(code)).isEqualTo("CUDA_SUCCESS");
    }

    /** Frees the engine's memory, which peers no longer map. */
    @Override
    public void close() {
        wrapped.close();
        graphs.forEach(graph -> check(cuGraphExecDestroy(graph)));
        memory.forEach(base -> check(cuMemFree(base)));
        check(cuStreamDestroy(stream));
        check(cuCtxPopCurrent(new CUcontext()));
        check(cuDevicePrimaryCtxRelease(gpu));
    }
}

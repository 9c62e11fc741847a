package dev.muster.jcuda.internal.driver;

import static java.util.Objects.requireNonNull;
import static jcuda.driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
import static jcuda.driver.JCudaDriver.cuFuncGetAttribute;
import static jcuda.driver.JCudaDriver.cuLaunchKernel;
import static jcuda.driver.JCudaDriver.cuModuleGetFunction;
import static jcuda.driver.JCudaDriver.cuModuleLoadData;
import static jcuda.driver.JCudaDriver.cuModuleUnload;

import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import org.jspecify.annotations.Nullable;

/** The kernels, loaded into a context. Safe for concurrent use. */
public final class KernelModule implements AutoCloseable {
    private final JCudaContext context;
    private final CUmodule module = new CUmodule();
    private final Map<CudaKernel, Entry> entries = new EnumMap<>(CudaKernel.class);

    private record Entry(CUfunction function, int threads) {}

    /**
     * Loads every kernel now: the driver would load each at its first launch, and wait for those that are spinning.
     *
     * @param file PTX or a cubin to take in place of the PTX that is shipped
     */
    KernelModule(JCudaContext context, @Nullable Path file) {
        this.context = context;
        byte[] image = image(file);
        context.call("cuModuleLoadData", () -> cuModuleLoadData(module, image));
        for (CudaKernel kernel : CudaKernel.values()) {
            CUfunction function = new CUfunction();
            int[] threads = new int[1];
            context.call("cuModuleGetFunction", () -> cuModuleGetFunction(function, module, kernel.entry()));
            context.call(
                    "cuFuncGetAttribute",
                    () -> cuFuncGetAttribute(threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
            entries.put(kernel, new Entry(function, threads[0]));
        }
    }

    /** Returns the PTX or cubin with a NUL at its end. The driver reads up to a NUL, which JCuda does not add. */
    private static byte[] image(@Nullable Path file) {
        try (InputStream ptx = file == null
                ? requireNonNull(KernelModule.class.getResourceAsStream("kernels.ptx"))
                : Files.newInputStream(file)) {
            byte[] text = ptx.readAllBytes();
            return Arrays.copyOf(text, text.length + 1);
        } catch (IOException e) {
            throw new UnavailableException("the kernels cannot be read: " + e, e);
        }
    }

    /** Returns zeroed room for a kernel's parameters. */
    public static Arguments argumentsFor(CudaKernel kernel) {
        return new Arguments(kernel);
    }

    /** Returns the threads in each of a kernel's blocks. */
    public int threads(CudaKernel kernel) {
        return requireNonNull(entries.get(kernel)).threads();
    }

    /** Enqueues a kernel. The driver has copied the arguments when this returns. */
    public void launch(Arguments arguments, int blocks, long stream) {
        Entry entry = requireNonNull(entries.get(arguments.kernel));
        CUstream on = JCudaHandles.stream(stream);
        context.enqueue(
                "cuLaunchKernel",
                stream,
                () -> cuLaunchKernel(
                        entry.function(), blocks, 1, 1, entry.threads(), 1, 1, 0, on, arguments.pointers, null));
    }

    @Override
    public void close() {
        context.call("cuModuleUnload", () -> cuModuleUnload(module));
    }

    /** The structure that one kernel takes. It can be filled and launched many times, by one thread at a time. */
    public static final class Arguments {
        private final CudaKernel kernel;
        private final ByteBuffer bytes;
        private final Pointer pointers;

        private Arguments(CudaKernel kernel) {
            this.kernel = kernel;
            bytes = ByteBuffer.allocateDirect(kernel.parameterBytes()).order(ByteOrder.nativeOrder());
            pointers = Pointer.to(Pointer.to(bytes));
        }

        public ByteBuffer bytes() {
            return bytes;
        }
    }
}

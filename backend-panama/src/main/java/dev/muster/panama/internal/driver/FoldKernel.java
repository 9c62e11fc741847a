package dev.muster.panama.internal.driver;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import dev.muster.cuda.internal.LocalFold;
import dev.muster.panama.internal.bindings.Cuda;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** The device's one kernel, loaded into a context. Safe for concurrent use. */
final class FoldKernel implements AutoCloseable {
    private final PanamaContext context;
    private final MemorySegment module;
    private final MemorySegment function;
    private final int threads;

    /** Loads it now: at its first launch the driver would wait for kernels that are waiting for this rank. */
    FoldKernel(PanamaContext context) {
        this.context = context;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ptx = arena.allocateFrom(ptx());
            MemorySegment entry = arena.allocateFrom("muster_local_fold");
            module = ofAddress(context.get("cuModuleLoadData", found -> Cuda.cuModuleLoadData(found, ptx)));
            function = ofAddress(
                    context.get("cuModuleGetFunction", found -> Cuda.cuModuleGetFunction(found, module, entry)));
        }
        threads = OutParameters.ofInt(most -> context.call(
                "cuFuncGetAttribute",
                () -> Cuda.cuFuncGetAttribute(most, Cuda.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK(), function)));
    }

    private static String ptx() {
        try (InputStream ptx = requireNonNull(FoldKernel.class.getResourceAsStream("local_fold.ptx"))) {
            return new String(ptx.readAllBytes(), US_ASCII);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void launch(LocalFold fold, int blocks, long stream) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment structure = arena.allocate(LocalFold.PARAMETER_BYTES, Long.BYTES);
            fold.writeTo(structure.asByteBuffer().order(ByteOrder.nativeOrder()));
            MemorySegment parameters = arena.allocateFrom(ADDRESS, structure);
            context.enqueue(
                    "cuLaunchKernel",
                    stream,
                    () -> Cuda.cuLaunchKernel(
                            function, blocks, 1, 1, threads, 1, 1, 0, ofAddress(stream), parameters, NULL));
        }
    }

    @Override
    public void close() {
        context.call("cuModuleUnload", () -> Cuda.cuModuleUnload(module));
    }
}

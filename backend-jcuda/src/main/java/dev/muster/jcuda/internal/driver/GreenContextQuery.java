package dev.muster.jcuda.internal.driver;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.cuda.internal.CudaDriverFile;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;

/** Asks for the SMs of a green context, with functions that drivers have from CUDA 12.4 on and JCuda does not bind. */
public final class GreenContextQuery {
    /** The size of {@code CUdevResource}. */
    public static final int RESOURCE_BYTES = 144;

    /** Where {@code sm.smCount} lies in it. */
    public static final int SM_COUNT_OFFSET = 96;

    private static final int TYPE_SM = 1;

    /** The smallest partition that a plan gives to decoding. */
    private static final int ASSUMED_SMS = 16;

    private GreenContextQuery() {}

    /** Returns the SMs of a stream's green context, or a guess where asking would make the JVM warn of native access. */
    static int smCount(JCudaContext context, long stream) {
        if (!GreenContextQuery.class.getModule().isNativeAccessEnabled()) {
            return ASSUMED_SMS;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment found = arena.allocate(ADDRESS);
            call(
                    context,
                    "cuStreamGetGreenCtx",
                    FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS),
                    MemorySegment.ofAddress(stream),
                    found);
            MemorySegment green = found.get(ADDRESS, 0);
            if (green.equals(MemorySegment.NULL)) {
                return context.smCount();
            }
            MemorySegment resource = arena.allocate(RESOURCE_BYTES, Long.BYTES);
            call(
                    context,
                    "cuGreenCtxGetDevResource",
                    FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT),
                    green,
                    resource,
                    TYPE_SM);
            return resource.get(JAVA_INT, SM_COUNT_OFFSET);
        }
    }

    @SuppressWarnings("restricted")
    private static void call(JCudaContext context, String name, FunctionDescriptor signature, Object... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MethodHandle function = Linker.nativeLinker()
                    .downcallHandle(
                            SymbolLookup.libraryLookup(CudaDriverFile.SONAME, arena)
                                    .findOrThrow(name),
                            signature);
            context.call(name, () -> {
                try {
                    return (int) function.invokeWithArguments(arguments);
                } catch (Throwable e) {
                    throw new LinkageError("cannot call " + name, e);
                }
            });
        }
    }
}

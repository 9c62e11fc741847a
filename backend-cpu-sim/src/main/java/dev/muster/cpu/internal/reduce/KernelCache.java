package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Holds the JVM's {@link ReduceKernel}s. Each is a hidden copy of {@code VectorKernelTemplate}, made for one {@link
 * KernelSpec}. Nothing else refers to that class, so the Vector API is not touched before a kernel is needed.
 *
 * <p>Until the JIT has compiled it, a kernel allocates every vector and is a hundred times slower than scalar code. So it
 * is handed out only once {@link KernelTrainer} has seen it be faster.
 */
final class KernelCache {
    private static final ClassTemplate TEMPLATE =
            new ClassTemplate(MethodHandles.lookup(), "VectorKernelTemplate.class");
    private static final int OPS = ReduceOp.values().length;
    private static final int ROLES = KernelSpec.Role.values().length;
    private static final int KERNELS = DataType.values().length * OPS * ROLES * HeapOperands.COUNT;

    /** What a call counts for at least, so that frequent small calls earn a kernel too. */
    private static final long LEAST_CALL_BYTES = 2048;

    /** Code and no data. Like loaded classes the kernels serve the whole JVM, so that each is compiled once. */
    private static final AtomicReferenceArray<ReduceKernel> READY = new AtomicReferenceArray<>(KERNELS);

    /**
     * The bytes that scalar code has reduced for want of each kernel, for each kind of warm-up; negative once that has
     * started.
     */
    private static final AtomicLongArray DEMAND = new AtomicLongArray(KERNELS * KernelWarmup.values().length);

    /** One thread, which ends when it has nothing to do. */
    private static final Executor BACKGROUND = new ThreadPoolExecutor(
            0,
            1,
            100,
            TimeUnit.MILLISECONDS,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform()
                    .name("muster-kernel-warmup")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .factory());

    private KernelCache() {}

    static boolean hasTemplate() {
        return TEMPLATE.isReadable();
    }

    /** Returns the kernel of the {@link KernelSpec} with these components, or null if it is not ready. */
    static @Nullable ReduceKernel find(DataType type, ReduceOp op, KernelSpec.Role role, int placement) {
        return READY.getAcquire(index(type, op, role, placement));
    }

    /** Notes that {@code bytes} are about to be reduced without a kernel, and warms it up if it has become worth that. */
    static void request(
            DataType type, ReduceOp op, KernelSpec.Role role, int placement, long bytes, KernelWarmup warmup) {
        int index = index(type, op, role, placement);
        @SuppressWarnings("EnumOrdinal") // The index never leaves this JVM.
        int counter = warmup.ordinal() * KERNELS + index;
        if (warmup == KernelWarmup.NEVER) {
            READY.compareAndSet(index, null, define(new KernelSpec(type, op, role, placement)));
        } else if (DEMAND.addAndGet(counter, Math.max(bytes, LEAST_CALL_BYTES)) >= warmup.afterBytes
                && DEMAND.getAndSet(counter, Long.MIN_VALUE) > 0) {
            KernelSpec spec = new KernelSpec(type, op, role, placement);
            Executor executor = warmup == KernelWarmup.IN_BACKGROUND ? BACKGROUND : Runnable::run;
            executor.execute(() -> {
                ReduceKernel kernel = define(spec);
                if (KernelTrainer.train(spec, kernel)) {
                    READY.set(index, kernel);
                }
            });
        }
    }

    @SuppressWarnings("EnumOrdinal") // The index never leaves this JVM.
    private static int index(DataType type, ReduceOp op, KernelSpec.Role role, int placement) {
        return ((type.ordinal() * OPS + op.ordinal()) * ROLES + role.ordinal()) * HeapOperands.COUNT + placement;
    }

    static ReduceKernel define(KernelSpec spec) {
        try {
            return new ReduceKernel(TEMPLATE.copyFor(spec, Object.class));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot define the SIMD kernel of " + spec, e);
        }
    }
}

package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Makes each {@link ReduceKernel} when it is first asked for, as a hidden copy of {@code VectorKernelTemplate} whose class data is the
 * {@link KernelSpec}. Nothing else refers to that class, so the Vector API is not touched before then.
 */
final class KernelCache {
    private static final ClassTemplate TEMPLATE =
            new ClassTemplate(MethodHandles.lookup(), "VectorKernelTemplate.class");
    private static final int OPS = ReduceOp.values().length;
    private static final int ROLES = KernelSpec.Role.values().length;

    /** Holds code and no data. Like any loaded class it serves the whole JVM, so that each loop is compiled once. */
    private static final AtomicReferenceArray<ReduceKernel> DEFINED =
            new AtomicReferenceArray<>(DataType.values().length * OPS * ROLES * HeapOperands.COUNT);

    private KernelCache() {}

    static boolean hasTemplate() {
        return TEMPLATE.isReadable();
    }

    /** Returns the kernel of the {@link KernelSpec} with these components, allocating nothing after the first time. */
    static ReduceKernel of(DataType type, ReduceOp op, KernelSpec.Role role, int placement) {
        @SuppressWarnings("EnumOrdinal") // The index never leaves this JVM.
        int step = (type.ordinal() * OPS + op.ordinal()) * ROLES + role.ordinal();
        int index = step * HeapOperands.COUNT + placement;
        ReduceKernel kernel = DEFINED.get(index);
        return kernel != null ? kernel : define(index, new KernelSpec(type, op, role, placement));
    }

    private static synchronized ReduceKernel define(int index, KernelSpec step) {
        if (DEFINED.get(index) == null) {
            try {
                DEFINED.set(index, new ReduceKernel(TEMPLATE.copyFor(step, Object.class)));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("cannot define the SIMD kernel of " + step, e);
            }
        }
        return DEFINED.get(index);
    }
}

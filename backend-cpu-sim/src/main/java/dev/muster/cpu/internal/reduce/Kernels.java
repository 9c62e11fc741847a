package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Makes each {@link Kernel} when it is first asked for, as a hidden copy of {@code VectorKernel} whose class data is the
 * {@link Step}. Nothing else refers to that class, so the Vector API is not touched before then.
 */
final class Kernels {
    private static final Template TEMPLATE = new Template(MethodHandles.lookup(), "VectorKernel.class");
    private static final int OPS = ReduceOp.values().length;
    private static final int ROLES = Step.Role.values().length;

    /** Holds code and no data. Like any loaded class it serves the whole JVM, so that each loop is compiled once. */
    private static final AtomicReferenceArray<Kernel> DEFINED =
            new AtomicReferenceArray<>(DataType.values().length * OPS * ROLES * Placement.COUNT);

    private Kernels() {}

    static boolean hasTemplate() {
        return TEMPLATE.isReadable();
    }

    /** Returns the kernel of the {@link Step} with these components, allocating nothing after the first time. */
    static Kernel of(DataType type, ReduceOp op, Step.Role role, int placement) {
        @SuppressWarnings("EnumOrdinal") // The index never leaves this JVM.
        int step = (type.ordinal() * OPS + op.ordinal()) * ROLES + role.ordinal();
        int index = step * Placement.COUNT + placement;
        Kernel kernel = DEFINED.get(index);
        return kernel != null ? kernel : define(index, new Step(type, op, role, placement));
    }

    private static synchronized Kernel define(int index, Step step) {
        if (DEFINED.get(index) == null) {
            try {
                DEFINED.set(index, new Kernel(TEMPLATE.copyFor(step, Object.class)));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("cannot define the SIMD kernel of " + step, e);
            }
        }
        return DEFINED.get(index);
    }
}

package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/**
 * What a {@link ReduceKernel} does: one of the {@code n - 1} steps that fold {@code n} parts. The first step combines two
 * parts, and each later one adds a part to the running results. The last also divides, rounds and writes.
 *
 * @param placement which operands are on the heap; see {@link HeapOperands}
 */
record KernelSpec(DataType type, ReduceOp op, Role role, int placement) {
    /** Where a step stands among the others. */
    enum Role {
        FIRST,
        MIDDLE,
        LAST,
        /** Both first and last, as with two parts. */
        ONLY;

        static Role of(boolean first, boolean last) {
            return first ? (last ? ONLY : FIRST) : (last ? LAST : MIDDLE);
        }
    }

    boolean first() {
        return role == Role.FIRST || role == Role.ONLY;
    }

    boolean last() {
        return role == Role.LAST || role == Role.ONLY;
    }

    boolean isOnHeap(int operand) {
        return (placement & operand) != 0;
    }
}

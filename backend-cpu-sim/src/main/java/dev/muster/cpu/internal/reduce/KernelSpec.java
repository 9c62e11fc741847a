package dev.muster.cpu.internal.reduce;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/**
 * One of the {@code n - 1} steps that fold {@code n} parts. The first combines two parts and each later one adds a part
 * to the running results; the last also divides, rounds and writes. With two parts, one step is both first and last.
 *
 * @param placement see {@link HeapOperands}
 */
record KernelSpec(DataType type, ReduceOp op, Role role, int placement) {
    /** Where a step stands among the others. */
    enum Role {
        FIRST,
        MIDDLE,
        LAST,
        /** Both first and last. */
        ONLY,
        /** The only step of a short run of fp32, of any length. */
        BRIEF;

        static Role of(boolean first, boolean last) {
            return first ? (last ? ONLY : FIRST) : (last ? LAST : MIDDLE);
        }
    }

    boolean first() {
        return role != Role.MIDDLE && role != Role.LAST;
    }

    boolean last() {
        return role != Role.FIRST && role != Role.MIDDLE;
    }
}

package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.cuda.internal.KernelCodes;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.List;
import java.util.stream.Stream;

/**
 * What members must agree on, as the kernels compare it.
 *
 * @param word the operation, type, reduction and root, and whether the counts are uneven
 * @param digest a hash of uneven counts
 */
record Signature(int word, int digest, long count) {
    private static final List<Operation> OPERATIONS = List.of(Operation.values());
    private static final int UNEVEN = 1 << 24;

    static int wordOf(Call call) {
        return OPERATIONS.indexOf(call.operation())
                | KernelCodes.of(call.type()) << 6
                | KernelCodes.of(call.reduceOp()) << 12
                | call.root() << 18
                | (call.isUneven() ? UNEVEN : 0);
    }

    static DataType type(long code) {
        return Stream.of(DataType.values())
                .filter(type -> KernelCodes.of(type) == code)
                .findFirst()
                .orElseThrow();
    }

    private int field(int index) {
        return (word >> (6 * index)) & 63;
    }

    @Override
    public String toString() {
        Operation operation = OPERATIONS.get(field(0));
        ReduceOp op = Stream.of(ReduceOp.values())
                .filter(each -> KernelCodes.of(each) == field(2))
                .findFirst()
                .orElseThrow();
        String elements = (word & UNEVEN) == 0
                ? count + " " + type(field(1))
                : "uneven counts of " + type(field(1)) + (digest == 0 ? "" : " with hash %08x".formatted(digest));
        return operation
                + switch (operation) {
                    case BARRIER -> "()";
                    case ALL_REDUCE, REDUCE_SCATTER -> "(" + elements + ", " + op + ")";
                    case REDUCE -> "(" + elements + ", " + op + ", root " + field(3) + ")";
                    case BROADCAST, GATHER, SCATTER -> "(" + elements + ", root " + field(3) + ")";
                    default -> "(" + elements + ")";
                };
    }
}

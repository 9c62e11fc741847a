package dev.muster.cuda.internal;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;

/** The numbers by which kernels know types and reductions. */
public final class KernelCodes {
    private KernelCodes() {}

    /** Returns a type's number in {@code layout.cuh}. */
    public static int of(DataType type) {
        return switch (type) {
            case FP64 -> 0;
            case FP32 -> 1;
            case FP16 -> 2;
            case BF16 -> 3;
            case INT8 -> 4;
            case UINT8 -> 5;
            case INT32 -> 6;
            case INT64 -> 7;
        };
    }

    /** Returns a reduction's number in {@code layout.cuh}. */
    public static int of(ReduceOp op) {
        return switch (op) {
            case SUM -> 0;
            case PRODUCT -> 1;
            case MIN -> 2;
            case MAX -> 3;
            case AVERAGE -> 4;
        };
    }
}

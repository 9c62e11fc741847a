package dev.muster.panama.internal.nccl;

import static java.lang.foreign.MemorySegment.ofAddress;

import dev.muster.collective.Call;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.provider.MusterException;
import java.lang.foreign.MemorySegment;

/** Muster's arguments as NCCL takes them. */
final class NcclArguments {
    private NcclArguments() {}

    static int type(DataType type) {
        return switch (type) {
            case FP64 -> Nccl.ncclFloat64();
            case FP32 -> Nccl.ncclFloat32();
            case FP16 -> Nccl.ncclFloat16();
            case BF16 -> Nccl.ncclBfloat16();
            case INT8 -> Nccl.ncclInt8();
            case UINT8 -> Nccl.ncclUint8();
            case INT32 -> Nccl.ncclInt32();
            case INT64 -> Nccl.ncclInt64();
        };
    }

    static int reduction(ReduceOp op) {
        return switch (op) {
            case SUM -> Nccl.ncclSum();
            case PRODUCT -> Nccl.ncclProd();
            case MIN -> Nccl.ncclMin();
            case MAX -> Nccl.ncclMax();
            case AVERAGE -> Nccl.ncclAvg();
        };
    }

    /** Returns the address of an element. */
    static MemorySegment at(Buffer buffer, long offset) {
        return ofAddress(buffer.address() + offset * buffer.type().bytes());
    }

    /** The same for a reduction, whose kernel would fault on a misaligned element, and take the context with it. */
    static MemorySegment operand(Buffer buffer, long offset) {
        int bytes = buffer.type().bytes();
        if (buffer.address() % bytes != 0) {
            throw new MusterException("NCCL cannot reduce " + buffer + " at 0x" + Long.toHexString(buffer.address())
                    + "; give it an address that is a multiple of " + bytes);
        }
        return at(buffer, offset);
    }

    static MemorySegment stream(Call call) {
        return ofAddress(call.stream().handle());
    }
}

package dev.muster.cuda.internal;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.nio.ByteBuffer;

/** A reduction of {@code parts} runs of {@code bytes} each, which lie back to back in one GPU's memory. */
public record LocalFold(long source, long destination, long bytes, int parts, DataType type, ReduceOp op) {
    /** The size of {@code LocalFold} in {@code layout.cuh}. */
    public static final int PARAMETER_BYTES = 40;

    /** Writes that structure to a buffer in native order. */
    public void writeTo(ByteBuffer parameters) {
        parameters
                .putLong(source)
                .putLong(destination)
                .putLong(bytes)
                .putInt(parts)
                .putInt(KernelCodes.of(type))
                .putInt(KernelCodes.of(op));
    }
}

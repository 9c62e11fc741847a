package dev.muster.cuda.internal;

import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.function.LongConsumer;

/** Checks the arguments of local copies and reductions, and launches the latter. */
final class LocalOperationChecks {
    private static final long BYTES_PER_BLOCK = 8192;

    private LocalOperationChecks() {}

    /** Returns the part of a buffer that an operation uses. */
    static Buffer part(Buffer buffer, long offset, long count) {
        if (!buffer.isOpen()) {
            throw new IllegalStateException(buffer + " is closed");
        }
        return buffer.slice(offset, count);
    }

    /** Returns whether there is anything to copy. */
    static boolean checkCopy(Buffer source, Buffer destination) {
        checkTypes(source, destination);
        if (destination.kind() == MemoryKind.HOST && destination.segment().isReadOnly()) {
            throw new IllegalArgumentException("the destination, " + destination + ", is read-only");
        }
        if (source.coincides(0, destination, 0)) {
            return false;
        }
        if (source.kind() == MemoryKind.CUDA
                && source.overlaps(0, source.count(), destination, 0, destination.count())) {
            throw new IllegalArgumentException("the source and the destination of a copy on the GPU overlap");
        }
        return source.count() > 0;
    }

    private static void checkTypes(Buffer source, Buffer destination) {
        if (source.type() != destination.type()) {
            throw new IllegalArgumentException(
                    "the source is " + source + ", but the destination " + destination + "; use viewAs for raw bits");
        }
    }

    /** Checks a reduction, and returns what enqueues it on a stream. */
    static LongConsumer reduction(
            GpuResources gpu, Buffer source, long sourceOffset, int parts, Buffer destination, ReduceOp op) {
        if (parts < 1) {
            throw new IllegalArgumentException("a reduction needs at least one part, not " + parts);
        }
        long count = destination.count();
        Buffer runs = part(source, sourceOffset, Math.multiplyExact(count, parts));
        checkTypes(runs, destination);
        if (runs.kind() != MemoryKind.CUDA || destination.kind() != MemoryKind.CUDA) {
            throw new IllegalArgumentException("a CUDA device reduces CUDA memory, not " + runs + " to " + destination);
        }
        if (runs.overlaps(0, runs.count(), destination, 0, count)
                && (destination.address() - runs.address()) % destination.byteSize() != 0) {
            throw new IllegalArgumentException("the destination overlaps the source without being one of its parts");
        }
        LocalFold fold =
                new LocalFold(runs.address(), destination.address(), destination.byteSize(), parts, runs.type(), op);
        int blocks = Math.clamp(fold.bytes() / BYTES_PER_BLOCK, 1, gpu.driver().smCount());
        return stream -> gpu.driver().launch(fold, blocks, stream);
    }
}

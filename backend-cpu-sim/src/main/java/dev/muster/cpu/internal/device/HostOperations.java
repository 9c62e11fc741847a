package dev.muster.cpu.internal.device;

import dev.muster.cpu.internal.reduce.Reducer;
import dev.muster.internal.memory.ArenaInterrupts;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.internal.memory.SplitReduction;
import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Settings;
import java.lang.foreign.MemorySegment;

/** Copies and reductions on host buffers. Safe for concurrent use. */
final class HostOperations implements LocalOperations, SplitReduction {
    private final Reducer reducer;
    private final ByteOrderCheck byteOrder = new ByteOrderCheck();
    private MemorySegment[] segments = {};
    private long[] offsets = {};

    HostOperations(Settings settings) {
        reducer = Reducer.create(settings);
    }

    static void checkCopy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        if (source.kind() != MemoryKind.HOST || destination.kind() != MemoryKind.HOST) {
            throw new IllegalArgumentException("the host cannot reach device memory; use that memory's own device");
        }
        if (source.type() != destination.type()) {
            throw new IllegalArgumentException(source + " and " + destination + " differ in type");
        }
        source.checkRange(sourceOffset, count);
        destination.checkRange(destinationOffset, count);
        if (destination.segment().isReadOnly()) {
            throw new IllegalArgumentException(destination + " is read-only, and cannot be a destination");
        }
    }

    static void checkReduce(
            Buffer source, long sourceOffset, int parts, Buffer destination, long destinationOffset, long count) {
        checkCopy(source, sourceOffset, destination, destinationOffset, count);
        if (parts < 1 || count > (source.count() - sourceOffset) / parts) {
            throw new IllegalArgumentException(
                    parts + " runs of " + count + " at offset " + sourceOffset + " cannot be taken from " + source);
        }
        boolean apart = !source.overlaps(sourceOffset, parts * count, destination, destinationOffset, count);
        for (int part = 0; part < parts && !apart; part++) {
            if (source.coincides(sourceOffset + part * count, destination, destinationOffset)) {
                return;
            }
        }
        if (!apart) {
            throw new IllegalArgumentException("the destination overlaps the source, and is not one of its runs");
        }
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        checkCopy(source, sourceOffset, destination, destinationOffset, count);
        if (source.hasReversedOrder() != destination.hasReversedOrder()) {
            byteOrder.warn(source.hasReversedOrder() ? source : destination);
        }
        int size = source.type().bytes();
        MemorySegment from = source.segment();
        MemorySegment to = destination.segment();
        try {
            MemorySegment.copy(from, sourceOffset * size, to, destinationOffset * size, count * size);
        } catch (IllegalStateException e) {
            clearArenaInterrupt(source, destination);
            throw e;
        }
    }

    @Override
    public void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        checkReduce(source, sourceOffset, parts, destination, destinationOffset, count);
        if (parts > 1) {
            byteOrder.checkOperands(source, sourceOffset, parts * count);
        }
        byteOrder.warn(source);
        byteOrder.warn(destination);
        reduce(source, sourceOffset, parts, 0, source, sourceOffset, destination, destinationOffset, count, op);
    }

    @Override
    public synchronized void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            int position,
            Buffer other,
            long otherOffset,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        if (segments.length < parts) {
            segments = new MemorySegment[parts];
            offsets = new long[parts];
        }
        int size = source.type().bytes();
        for (int part = 0; part < parts; part++) {
            segments[part] = source.segment();
            offsets[part] = (sourceOffset + part * count) * size;
        }
        segments[position] = other.segment();
        offsets[position] = otherOffset * size;
        MemorySegment to = destination.segment();
        try {
            reducer.reduce(source.type(), op, segments, offsets, parts, to, destinationOffset * size, count * size);
        } catch (IllegalStateException e) {
            clearArenaInterrupt(other, destination);
            throw e;
        } finally {
            // Or the device would keep the caller's memory from being collected.
            forgetSegments(parts);
        }
    }

    /** Unlike {@code Arrays.fill}, a store of null needs no check of the array's type, which the JIT guesses wrong. */
    @SuppressWarnings("NullAway") // The entries are set before each use.
    private void forgetSegments(int parts) {
        for (int part = 0; part < parts; part++) {
            segments[part] = null;
        }
    }

    private static void clearArenaInterrupt(Buffer source, Buffer destination) {
        ArenaInterrupts.clearIfClosed(source);
        ArenaInterrupts.clearIfClosed(destination);
    }
}

package dev.muster.cpu.internal.collective;

import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.cpu.internal.memory.SharedMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The allocations that the present call has invited peers to read in place. */
final class ExposedAllocations {
    /** Up to this size, copying to a stage measured faster than the step that ends a loan. */
    private static final long ALWAYS_STAGED_BYTES = 4096;

    private final SharedMemory memory;
    private final boolean lends;
    private final List<Allocation> lent = new ArrayList<>();

    ExposedAllocations(SharedMemory memory, boolean lends) {
        this.memory = memory;
        this.lends = lends;
    }

    /** Lends the allocation behind {@code bytes} of a segment, or returns null if they have to be staged. */
    @Nullable
    Allocation lend(MemorySegment segment, long bytes) {
        Allocation allocation = lends && bytes > ALWAYS_STAGED_BYTES ? memory.find(segment) : null;
        if (allocation != null && !lent.contains(allocation)) {
            allocation.pin();
            lent.add(allocation);
        }
        return allocation;
    }

    /** Ends the loans, once all readers have said that they are done. A failed call never gets here. */
    void recall() {
        while (!lent.isEmpty()) {
            lent.removeLast().unpin();
        }
    }

    /** Ends the loans that a failed call has left. */
    void abandon() {
        while (!lent.isEmpty()) {
            lent.removeLast().abandon();
        }
    }
}

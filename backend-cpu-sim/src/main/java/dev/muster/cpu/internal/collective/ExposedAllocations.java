package dev.muster.cpu.internal.collective;

import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.cpu.internal.memory.SharedMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The allocations that the present call lets peers read in place. */
final class ExposedAllocations {
    private final SharedMemory memory;
    private final boolean allowed;
    private final List<Allocation> exposed = new ArrayList<>();

    ExposedAllocations(SharedMemory memory, boolean allowed) {
        this.memory = memory;
        this.allowed = allowed;
    }

    /** Exposes the allocation behind {@code bytes} of a segment, or returns null if they have to be staged. */
    @Nullable
    Allocation expose(MemorySegment segment, long bytes) {
        Allocation allocation = allowed && bytes > Thresholds.ALWAYS_STAGED ? memory.find(segment) : null;
        if (allocation != null && !exposed.contains(allocation)) {
            allocation.pin();
            exposed.add(allocation);
        }
        return allocation;
    }

    /** Withdraws the allocations, once all readers have said that they are done. A failed call never gets here. */
    void withdraw() {
        while (!exposed.isEmpty()) {
            exposed.removeLast().unpin();
        }
    }

    /** Gives up the allocations of a failed call, which peers may still be reading. */
    void abandon() {
        while (!exposed.isEmpty()) {
            exposed.removeLast().abandon();
        }
    }
}

package dev.muster.cuda.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Pages of pinned host memory that are used again rather than freed. Safe for concurrent use. */
public final class PinnedPool implements AutoCloseable {
    static final int PAGE_BYTES = 1 << 19;
    private static final int SLAB_PAGES = 16;

    private final MemoryDriver driver;
    private final List<PinnedMemory> slabs = new ArrayList<>();
    private final Deque<PinnedMemory> idle = new ArrayDeque<>();

    PinnedPool(MemoryDriver driver) {
        this.driver = driver;
    }

    /** Returns a page of any content. */
    public synchronized PinnedMemory take() {
        if (idle.isEmpty()) {
            PinnedMemory slab = driver.allocatePinned(SLAB_PAGES * PAGE_BYTES);
            slabs.add(slab);
            for (long page = 0; page < SLAB_PAGES; page++) {
                idle.add(slab.slice(page * PAGE_BYTES, PAGE_BYTES));
            }
        }
        return idle.pop();
    }

    /** Takes back a page that nothing uses any more. */
    public synchronized void give(PinnedMemory page) {
        idle.push(page);
    }

    @Override
    public synchronized void close() {
        slabs.forEach(driver::freePinned);
    }
}

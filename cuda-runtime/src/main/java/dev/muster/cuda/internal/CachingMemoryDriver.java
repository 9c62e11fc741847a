package dev.muster.cuda.internal;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps freed allocations for the next request of the same size. They go back to the driver when the cache closes, or
 * when the GPU is full. Safe for concurrent use.
 */
final class CachingMemoryDriver implements MemoryDriver, AutoCloseable {
    private final MemoryDriver driver;
    private final Map<Long, Long> sizes = new HashMap<>();
    private final List<Long> idle = new ArrayList<>();
    private final List<PinnedMemory> idlePinned = new ArrayList<>();

    CachingMemoryDriver(MemoryDriver driver) {
        this.driver = driver;
    }

    @Override
    public long allocate(long bytes) {
        synchronized (this) {
            for (int i = 0; i < idle.size(); i++) {
                if (Long.valueOf(bytes).equals(sizes.get(idle.get(i)))) {
                    return idle.remove(i);
                }
            }
        }
        // Outside the lock, since the driver may make this thread wait for a kernel that waits for another rank.
        long address = allocateAnew(bytes);
        synchronized (this) {
            sizes.put(address, bytes);
        }
        return address;
    }

    private long allocateAnew(long bytes) {
        try {
            return driver.allocate(bytes);
        } catch (CudaDriverException e) {
            if (!e.isOutOfMemory()) {
                throw e;
            }
            freeIdle();
            return driver.allocate(bytes);
        }
    }

    private synchronized void freeIdle() {
        while (!idle.isEmpty()) {
            long address = idle.removeLast();
            sizes.remove(address);
            driver.free(address);
        }
    }

    @Override
    public synchronized void free(long address) {
        idle.add(address);
    }

    @Override
    public long freeBytes() {
        return driver.freeBytes();
    }

    @Override
    public PinnedMemory allocatePinned(int bytes) {
        synchronized (this) {
            for (int i = 0; i < idlePinned.size(); i++) {
                if (idlePinned.get(i).host().byteSize() == bytes) {
                    return idlePinned.remove(i);
                }
            }
        }
        return driver.allocatePinned(bytes);
    }

    @Override
    public synchronized void freePinned(PinnedMemory memory) {
        idlePinned.add(memory);
    }

    @Override
    public synchronized void close() {
        freeIdle();
        idlePinned.forEach(driver::freePinned);
    }
}

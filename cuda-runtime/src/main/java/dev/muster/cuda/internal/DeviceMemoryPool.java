package dev.muster.cuda.internal;

import dev.muster.memory.DeviceEvent;
import dev.muster.provider.MusterException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Device memory that is used again rather than freed. It comes from the driver in multiples of 2 MiB, since an IPC
 * handle to less would expose its neighbours; smaller blocks are cut from those in powers of two. Safe for concurrent
 * use.
 */
public final class DeviceMemoryPool implements AutoCloseable {
    private static final long SLAB_BYTES = 2 << 20;
    private static final long LEAST_BYTES = 512;

    private final MemoryDriver driver;
    private final NavigableMap<Long, Long> slabs = new TreeMap<>();
    private final Set<Long> exported = new HashSet<>();
    private final NavigableMap<Long, Deque<Block>> idle = new TreeMap<>();
    private final List<Fenced> fenced = new ArrayList<>();

    /** Memory from the pool, which may be more than was asked for. */
    public record Block(long address, long bytes) {}

    /** Something to do once the streams have passed some events. */
    private record Fenced(List<? extends DeviceEvent> events, Runnable action) {}

    DeviceMemoryPool(MemoryDriver driver) {
        this.driver = driver;
    }

    /** Returns a block of any content. */
    public synchronized Block take(long bytes) {
        runFenced();
        long size = bytes > SLAB_BYTES / 2
                ? Math.ceilDiv(Math.min(bytes, Long.MAX_VALUE / 2), SLAB_BYTES) * SLAB_BYTES
                : Long.highestOneBit(Math.max(bytes, LEAST_BYTES) * 2 - 1);
        for (Deque<Block> blocks :
                idle.subMap(size, true, size + size / 2, true).values()) {
            if (!blocks.isEmpty()) {
                return blocks.pop();
            }
        }
        long slabBytes = Math.max(size, SLAB_BYTES);
        long slab = allocate(slabBytes, bytes);
        slabs.put(slab, slabBytes);
        for (long at = size; at < slabBytes; at += size) {
            give(new Block(slab + at, size));
        }
        return new Block(slab, size);
    }

    private long allocate(long slabBytes, long needed) {
        while (true) {
            try {
                return driver.allocate(slabBytes);
            } catch (CudaDriverException e) {
                if (!e.isOutOfMemory()) {
                    throw e;
                }
                if (!trim()) {
                    throw new MusterException(
                            "cannot allocate " + needed + " bytes on the GPU: " + driver.freeBytes() + " are free", e);
                }
            }
        }
    }

    /** As a last resort, frees the idle slabs that no peer can have mapped. Returns whether there were any. */
    private boolean trim() {
        int before = slabs.size();
        for (Deque<Block> blocks : idle.tailMap(SLAB_BYTES, true).values()) {
            for (Block block : List.copyOf(blocks)) {
                if (!exported.contains(block.address())) {
                    blocks.remove(block);
                    slabs.remove(block.address());
                    driver.free(block.address());
                }
            }
        }
        return slabs.size() < before;
    }

    /** Takes back a block that nothing uses any more. */
    public synchronized void give(Block block) {
        idle.computeIfAbsent(block.bytes(), _ -> new ArrayDeque<>()).push(block);
    }

    /** Runs an action, which gives memory back, some time after the events have completed. It closes them. */
    synchronized void after(List<? extends DeviceEvent> events, Runnable action) {
        fenced.add(new Fenced(events, action));
        runFenced();
    }

    private boolean runFenced() {
        for (Iterator<Fenced> each = fenced.iterator(); each.hasNext(); ) {
            Fenced next = each.next();
            if (next.events().stream().allMatch(DeviceMemoryPool::isOver)) {
                each.remove();
                next.events().forEach(DeviceEvent::close);
                next.action().run();
            }
        }
        return fenced.isEmpty();
    }

    /** Returns whether the work before an event has run, or never will because the context has failed. */
    static boolean isOver(DeviceEvent event) {
        try {
            return event.isComplete();
        } catch (CudaDriverException e) {
            return true;
        }
    }

    synchronized void awaitFences() {
        GpuPolling.uninterruptiblyUntil(this::runFenced);
    }

    /** Keeps an allocation that peers are about to map until the pool closes. Returns false if it is not the pool's. */
    public synchronized boolean keepForPeers(long base) {
        boolean own = slabs.containsKey(base);
        if (own) {
            exported.add(base);
        }
        return own;
    }

    @Override
    public synchronized void close() {
        slabs.keySet().forEach(driver::free);
    }
}

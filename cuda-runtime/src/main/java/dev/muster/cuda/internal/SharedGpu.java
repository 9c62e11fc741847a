package dev.muster.cuda.internal;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * What all ranks of a process share on one GPU: the primary context, the loaded kernels, and the memory of ranks that
 * have closed. Safe for concurrent use.
 *
 * <p>A free, a load or an unload waits for every kernel of the context and holds up launches meanwhile, and one of those
 * kernels may be waiting for such a launch. So the kernels are loaded for the first rank, and nothing goes back to the
 * driver before the last has let go. The instances are static because the primary context is the process's. Worlds
 * cannot see each other through them.
 */
public final class SharedGpu {
    private static final Map<Integer, SharedGpu> BY_ORDINAL = new ConcurrentHashMap<>();

    private final Map<Object, GpuDriver> drivers = new LinkedHashMap<>();
    private final Map<GpuDriver, CachingMemoryDriver> caches = new HashMap<>();
    private int holders;

    private SharedGpu() {}

    /** Takes a hold on a GPU, by its ordinal among the visible ones, until a matching {@link #release}. */
    public static SharedGpu retain(int ordinal) {
        SharedGpu gpu = BY_ORDINAL.computeIfAbsent(ordinal, _ -> new SharedGpu());
        synchronized (gpu) {
            gpu.holders++;
        }
        return gpu;
    }

    /** Returns the driver that a key stands for, opening it at the first request. */
    synchronized GpuDriver driver(Object key, Supplier<? extends GpuDriver> open) {
        return drivers.computeIfAbsent(key, _ -> open.get());
    }

    /** Returns a driver's functions for memory, with every free put off until the last hold goes. */
    synchronized MemoryDriver memory(GpuDriver driver) {
        return caches.computeIfAbsent(driver, _ -> new CachingMemoryDriver(driver.memory()));
    }

    public synchronized void release() {
        if (--holders == 0) {
            closeDrivers();
        }
    }

    private void closeDrivers() {
        try {
            for (GpuDriver driver : new ArrayList<>(drivers.values()).reversed()) {
                try (driver;
                        CachingMemoryDriver _ = caches.get(driver)) {
                    // The memory goes before its context.
                }
            }
        } finally {
            drivers.clear();
            caches.clear();
        }
    }
}

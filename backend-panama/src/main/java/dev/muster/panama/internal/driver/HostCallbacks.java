package dev.muster.panama.internal.driver;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.util.Objects.requireNonNull;

import dev.muster.panama.internal.bindings.CUhostFn;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Lets the driver call Java tasks: all through one C function, whose argument is a task's id. */
final class HostCallbacks implements AutoCloseable {
    private final Arena arena = Arena.ofShared();
    private final Map<Long, Runnable> waiting = new ConcurrentHashMap<>();
    private final AtomicLong tickets = new AtomicLong();
    private final MemorySegment function = CUhostFn.allocate(
            ticket -> requireNonNull(waiting.remove(ticket.address())).run(), arena);

    MemorySegment function() {
        return function;
    }

    /** Returns the argument for which the function runs a task, once. */
    MemorySegment admit(Runnable task) {
        long ticket = tickets.incrementAndGet();
        waiting.put(ticket, task);
        return ofAddress(ticket);
    }

    /** Frees the function, which the driver is done with. */
    @Override
    public void close() {
        arena.close();
    }
}

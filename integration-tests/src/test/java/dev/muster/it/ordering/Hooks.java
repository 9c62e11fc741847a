package dev.muster.it.ordering;

import dev.muster.cpu.internal.reduce.Reducer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.file.Path;

/** What the classes of a {@link HookedBackend} call in place of their accesses to memory. */
public final class Hooks {
    /** A rank's streams inherit its processor: they take turns with it under Java's own locks. */
    private static final ThreadLocal<Processor> PROCESSOR = new InheritableThreadLocal<>();

    private Hooks() {}

    /** Sends this thread's accesses to shared memory through a processor from now on. */
    static void use(Processor processor) {
        PROCESSOR.set(processor);
    }

    public static MemorySegment mapped(Path file, MemorySegment segment) {
        PROCESSOR.get().memory().mapped(file, segment);
        return segment;
    }

    public static long load(VarHandle handle, MemorySegment segment, long offset, String mode) {
        Processor processor = PROCESSOR.get();
        String site = site();
        synchronized (processor.memory()) {
            if (!mode.equals("get")) {
                return processor.loadFlag(site, segment, offset, !mode.equals("getOpaque"));
            }
            processor.read(site, segment, offset, Long.BYTES);
            return (long) handle.get(segment, offset);
        }
    }

    public static void store(VarHandle handle, MemorySegment segment, long offset, long value, String mode) {
        Processor processor = PROCESSOR.get();
        String site = site();
        synchronized (processor.memory()) {
            if (mode.equals("set")) {
                processor.write(site, segment, offset, Long.BYTES);
            } else {
                processor.storeFlag(site, segment, offset, value, !mode.equals("setOpaque"));
            }
            handle.set(segment, offset, value);
        }
    }

    /** The fences for loads alone and for stores alone are not modelled, and count as none. */
    public static void fence(String kind) {
        Processor processor = PROCESSOR.get();
        boolean full = kind.equals("fullFence");
        String site = site();
        synchronized (processor.memory()) {
            processor.fence(site, full || kind.equals("acquireFence"), full || kind.equals("releaseFence"));
        }
    }

    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        Processor processor = PROCESSOR.get();
        String site = site();
        if (from.isMapped() && from.isReadOnly()) {
            processor.aboutToReadAPeer();
        }
        synchronized (processor.memory()) {
            processor.read(site, from, fromOffset, bytes);
            processor.write(site, to, toOffset, bytes);
            MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
        }
    }

    public static void reduce(
            Reducer reducer,
            DataType type,
            ReduceOp op,
            MemorySegment[] sources,
            long[] offsets,
            int parts,
            MemorySegment destination,
            long destinationOffset,
            long bytes) {
        Processor processor = PROCESSOR.get();
        String site = site();
        synchronized (processor.memory()) {
            for (int part = 0; part < parts; part++) {
                processor.read(site, sources[part], offsets[part], bytes);
            }
            processor.write(site, destination, destinationOffset, bytes);
            reducer.reduce(type, op, sources, offsets, parts, destination, destinationOffset, bytes);
        }
    }

    /** Returns the caller as {@code Class.method}, looking past the accessors of the control file. */
    private static String site() {
        return StackWalker.getInstance()
                .walk(frames -> frames.map(frame -> simpleName(frame.getClassName()) + "." + frame.getMethodName())
                        .filter(site -> !site.startsWith("Hooks.") && !site.startsWith("ControlFile."))
                        .findFirst())
                .orElseThrow();
    }

    private static String simpleName(String name) {
        return name.substring(name.lastIndexOf('.') + 1);
    }
}

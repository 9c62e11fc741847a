package dev.muster.panama.internal.driver;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/** Makes room for what a C function writes through a pointer, and reads it. */
public final class OutParameters {
    private OutParameters() {}

    public static int ofInt(Consumer<MemorySegment> call) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment output = arena.allocate(JAVA_INT);
            call.accept(output);
            return output.get(JAVA_INT, 0);
        }
    }

    /** Returns a size, a device address or a handle. */
    public static long ofLong(Consumer<MemorySegment> call) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment output = arena.allocate(JAVA_LONG);
            call.accept(output);
            return output.get(JAVA_LONG, 0);
        }
    }

    public static MemorySegment ofPointer(Consumer<MemorySegment> call) {
        return ofAddress(ofLong(call));
    }
}

package dev.muster.cpu.internal.scan;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Optional;

/**
 * Saves the JVM's handler of SIGFPE, and puts it back when closed. As it starts, PoCL installs a handler that skips the
 * faulting instruction; left in place, it makes an integer division by zero anywhere in the JVM give a number instead of
 * an {@link ArithmeticException}.
 */
final class SigfpeHandlerGuard implements AutoCloseable {
    private static final int SIGFPE = 8;

    /** More than {@code struct sigaction} takes on Linux or macOS. Its fields are never looked at. */
    private static final int ACTION_BYTES = 512;

    private final Optional<MethodHandle> sigaction = findSigaction();
    private final MemorySegment saved = Arena.ofAuto().allocate(ACTION_BYTES, Long.BYTES);

    SigfpeHandlerGuard() {
        call(MemorySegment.NULL, saved);
    }

    @SuppressWarnings("restricted") // Aparapi needs native access as well.
    private static Optional<MethodHandle> findSigaction() {
        Linker linker = Linker.nativeLinker();
        FunctionDescriptor signature = FunctionDescriptor.of(JAVA_INT, JAVA_INT, ADDRESS, ADDRESS);
        return linker.defaultLookup().find("sigaction").map(symbol -> linker.downcallHandle(symbol, signature));
    }

    private void call(MemorySegment install, MemorySegment previous) {
        int status;
        try {
            status = sigaction.isEmpty() ? 0 : (int) sigaction.get().invokeExact(SIGFPE, install, previous);
        } catch (Throwable e) {
            throw new IllegalStateException("cannot call sigaction", e);
        }
        if (status != 0) {
            throw new IllegalStateException("sigaction refused SIGFPE");
        }
    }

    @Override
    public void close() {
        call(saved, MemorySegment.NULL);
    }
}

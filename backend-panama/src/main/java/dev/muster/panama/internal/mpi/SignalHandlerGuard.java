package dev.muster.panama.internal.mpi;

import static dev.muster.panama.internal.mpi.MpiLibrary.POINTER;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps the JVM's signal handlers while MPI loads or starts. The JVM takes SIGSEGV in its normal work, and the handlers
 * that MPI and its transports install to print a backtrace would end the process at the first one.
 *
 * <p>Other threads run meanwhile, so the libraries that are known to do this are asked not to. Putting the handlers back
 * on {@link #close} is for the rest.
 */
final class SignalHandlerGuard implements AutoCloseable {
    /** Open MPI, UCX, and the two generations of PSM. A value that the user has set stays. */
    private static final Map<String, String> NO_HANDLER_VARIABLES = Map.of(
            "OMPI_MCA_opal_signal", "",
            "UCX_ERROR_SIGNALS", "",
            "UCX_DEBUG_SIGNO", "0",
            "IPATH_NO_BACKTRACE", "1",
            "HFI_NO_BACKTRACE", "1");

    /** HUP, INT, QUIT, ILL, BUS, FPE, SEGV, USR2, PIPE and TERM, as Linux numbers them. */
    private static final List<Integer> OF_THE_JVM = List.of(1, 2, 3, 4, 7, 8, 11, 12, 13, 15);

    /** More than any {@code struct sigaction}, whose fields are not looked at. */
    private static final int ACTION_BYTES = 256;

    private final Arena arena = Arena.ofConfined();
    private final NativeFunction sigaction = inLibc("sigaction", JAVA_INT, POINTER, POINTER);
    private final Map<Integer, MemorySegment> saved = new HashMap<>();

    SignalHandlerGuard() {
        NativeFunction setenv = inLibc("setenv", POINTER, POINTER, JAVA_INT);
        NO_HANDLER_VARIABLES.forEach((name, value) -> setenv.call(
                arena.allocateFrom(name).address(), arena.allocateFrom(value).address(), 0));
        for (int signal : OF_THE_JVM) {
            MemorySegment action = arena.allocate(ACTION_BYTES, Long.BYTES);
            if (sigaction.call(signal, 0, action.address()) == 0) {
                saved.put(signal, action);
            }
        }
    }

    private static NativeFunction inLibc(String name, MemoryLayout... parameters) {
        return new NativeFunction(name, Linker.nativeLinker().defaultLookup().findOrThrow(name), parameters);
    }

    @Override
    public void close() {
        try (arena) {
            saved.forEach((signal, action) -> sigaction.call(signal, action.address(), 0));
        }
    }
}

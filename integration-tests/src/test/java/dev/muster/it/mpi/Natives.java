package dev.muster.it.mpi;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.JoinOptions;
import dev.muster.rendezvous.RendezvousProvider;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** The C calls of an engine that uses MPI itself. */
@SuppressWarnings("restricted")
final class Natives {
    static final int THREAD_SINGLE = 0;
    static final int THREAD_MULTIPLE = 3;

    private Natives() {}

    /** Returns the address of the handler of SIGHUP, SIGILL, SIGBUS, SIGFPE and SIGSEGV. */
    static Map<Integer, Long> signalHandlers() {
        return Stream.of(1, 4, 7, 8, 11).collect(toMap(signal -> signal, signal -> {
            MemorySegment action = Arena.ofAuto().allocate(256, Long.BYTES);
            call(Linker.nativeLinker().defaultLookup(), "sigaction", signal, NULL, action);
            return action.get(JAVA_LONG, 0);
        }));
    }

    static void startMpi(int threads) {
        call(mpi(), "MPI_Init_thread", NULL, NULL, threads, Arena.ofAuto().allocate(JAVA_INT));
    }

    static void finalizeMpi() {
        call(mpi(), "MPI_Finalize");
    }

    /** Probing finds the library and says where, but does not start it. */
    private static SymbolLookup mpi() {
        String detail = ServiceLoader.load(RendezvousProvider.class).stream()
                .map(ServiceLoader.Provider::get)
                .filter(provider -> provider.name().equals("mpi"))
                .findFirst()
                .orElseThrow()
                .probe(JoinOptions.defaults().settings())
                .detail();
        return SymbolLookup.libraryLookup(detail.replaceFirst(".*? at ", ""), Arena.global());
    }

    private static void call(SymbolLookup library, String name, Object... arguments) {
        MemoryLayout[] parameters = Stream.of(arguments)
                .map(argument -> argument instanceof Integer ? JAVA_INT : ADDRESS)
                .toArray(MemoryLayout[]::new);
        Object code;
        try {
            code = Linker.nativeLinker()
                    .downcallHandle(library.findOrThrow(name), FunctionDescriptor.of(JAVA_INT, parameters))
                    .invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(name, e);
        }
        assertThat(code).as("the result of %s", name).isEqualTo(0);
    }
}

package dev.muster.panama.internal.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.panama.internal.library.Library;
import dev.muster.panama.internal.mpi.MpiAbi.Predefined;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongConsumer;

/** A loaded MPI library, and the calls that start and end it. {@link MpiTransport} has those that move data. */
final class MpiLibrary {
    static final MemoryLayout POINTER = JAVA_LONG;

    private static final int THREAD_MULTIPLE = 3;

    /** MPICH's {@code MPI_MAX_LIBRARY_VERSION_STRING}, the longest text of either family. */
    private static final int TEXT_BYTES = 8192;

    private final Library library;
    private final MpiAbi abi;

    MpiLibrary(Library library) {
        this.library = library;
        refuseStandardAbi();
        abi = MpiAbi.of(library);
    }

    /** Its handles are neither family's. A library of MPI 5 that has its family's own ABI reports the version -1. */
    private void refuseStandardAbi() {
        String name = "MPI_Abi_get_version";
        if (library.symbols().find(name).isEmpty()) {
            return;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment version = arena.allocate(JAVA_INT, 2);
            int code = function(name, POINTER, POINTER).call(version.address(), version.address() + Integer.BYTES);
            if (code == 0 && version.getAtIndex(JAVA_INT, 0) > 0) {
                throw new UnavailableException(library.location() + " has the standard ABI of MPI 5, version "
                        + version.getAtIndex(JAVA_INT, 0) + "." + version.getAtIndex(JAVA_INT, 1)
                        + ", and Muster knows only those of Open MPI (libmpi.so.40) and MPICH (libmpi.so.12)");
            }
        }
    }

    MpiAbi abi() {
        return abi;
    }

    String location() {
        return library.location();
    }

    long handle(Predefined name) {
        return abi.valueOf(name, library);
    }

    NativeFunction function(String name, MemoryLayout... parameters) {
        return new NativeFunction(name, library.require(name), parameters);
    }

    /** Returns the product and its version, such as {@code Open MPI v5.0.8}. */
    String version() {
        NativeFunction version = function("MPI_Get_library_version", POINTER, POINTER);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(TEXT_BYTES);
            check(version, version.call(text.address(), arena.allocate(JAVA_INT).address()));
            return text.getString(0).split("[,\n]", 2)[0].replaceAll("\\s+", " ");
        }
    }

    /** Returns whether MPI was ever started in this process. */
    boolean isInitialized() {
        return query(function("MPI_Initialized", POINTER)) != 0;
    }

    boolean isFinalized() {
        return query(function("MPI_Finalized", POINTER)) != 0;
    }

    /** Starts MPI, which waits for all processes of the job. */
    void initialize() {
        var _ = query(function("MPI_Init_thread", POINTER, POINTER, JAVA_INT, POINTER), 0, 0, THREAD_MULTIPLE);
    }

    boolean allowsThreads() {
        return query(function("MPI_Query_thread", POINTER)) == THREAD_MULTIPLE;
    }

    int worldRank() {
        return query(function("MPI_Comm_rank", abi.handle, POINTER), handle(Predefined.COMM_WORLD));
    }

    int worldSize() {
        return query(function("MPI_Comm_size", abi.handle, POINTER), handle(Predefined.COMM_WORLD));
    }

    @SuppressWarnings("restricted")
    int largestTag() {
        NativeFunction get = function("MPI_Comm_get_attr", abi.handle, JAVA_INT, POINTER, POINTER);
        MemorySegment pointer = receive(value -> query(get, handle(Predefined.COMM_WORLD), abi.tagBoundKey, value));
        return MemorySegment.ofAddress(pointer.get(JAVA_LONG, 0))
                .reinterpret(Integer.BYTES)
                .get(JAVA_INT, 0);
    }

    /** Returns a communicator of all processes whose errors are returned, and waits for all of them. */
    long duplicateWorld() {
        NativeFunction duplicate = function("MPI_Comm_dup", abi.handle, POINTER);
        long copy = abi.read(receive(result -> run(duplicate, handle(Predefined.COMM_WORLD), result)), 0);
        run(function("MPI_Comm_set_errhandler", abi.handle, abi.handle), copy, handle(Predefined.ERRORS_RETURN));
        return copy;
    }

    /** Returns the value of process 0, and waits for it. */
    long broadcast(long value, long communicator) {
        NativeFunction broadcast = function("MPI_Bcast", POINTER, JAVA_INT, abi.handle, JAVA_INT, abi.handle);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment cell = arena.allocateFrom(JAVA_LONG, value);
            run(broadcast, cell.address(), Long.BYTES, handle(Predefined.BYTE), 0, communicator);
            return cell.get(JAVA_LONG, 0);
        }
    }

    /**
     * Has {@code MPI_Finalize} run an action first, whoever calls it: the standard deletes the attributes of {@code
     * MPI_COMM_SELF} while all of MPI still works. The action must not throw.
     *
     * @return what runs the action now instead
     */
    @SuppressWarnings("restricted")
    Runnable beforeFinalize(Runnable action) {
        FunctionDescriptor deletion = FunctionDescriptor.of(JAVA_INT, abi.handle, JAVA_INT, POINTER, POINTER);
        MethodHandle succeeds = MethodHandles.filterReturnValue(handleOf(action), MethodHandles.constant(int.class, 0));
        MethodHandle callback =
                MethodHandles.dropArguments(succeeds, 0, deletion.toMethodType().parameterList());
        long stub = Linker.nativeLinker()
                .upcallStub(callback, deletion, Arena.global())
                .address();
        NativeFunction create = function("MPI_Comm_create_keyval", POINTER, POINTER, POINTER, POINTER);
        int key = receive(result -> run(create, handle(Predefined.COMM_NULL_COPY_FN), stub, result, 0))
                .get(JAVA_INT, 0);
        long self = handle(Predefined.COMM_SELF);
        run(function("MPI_Comm_set_attr", abi.handle, JAVA_INT, POINTER), self, key, 0);
        return () -> run(function("MPI_Comm_delete_attr", abi.handle, JAVA_INT), self, key);
    }

    private static MethodHandle handleOf(Runnable action) {
        try {
            return MethodHandles.publicLookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                    .bindTo(action);
        } catch (ReflectiveOperationException impossible) {
            throw new LinkageError("Runnable.run", impossible);
        }
    }

    /** Ends MPI for good, which may wait for all processes. */
    void finalizeLibrary() {
        run(function("MPI_Finalize"));
    }

    private void run(NativeFunction function, long... arguments) {
        check(function, function.call(arguments));
    }

    /** Calls a function whose last parameter, which is left out, points to its result. */
    private int query(NativeFunction function, long... arguments) {
        long[] all = Arrays.copyOf(arguments, arguments.length + 1);
        return receive(result -> {
                    all[arguments.length] = result;
                    run(function, all);
                })
                .get(JAVA_INT, 0);
    }

    /** Returns what a call wrote to the address that it was given. */
    private static MemorySegment receive(LongConsumer call) {
        MemorySegment result = Arena.ofAuto().allocate(JAVA_LONG);
        call.accept(result.address());
        return result;
    }

    void check(NativeFunction function, int code) {
        if (code != 0) {
            throw new CommunicationException(Reason.BACKEND, List.of(), function + " failed: " + describe(code));
        }
    }

    private String describe(int code) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(TEXT_BYTES);
            int failure = function("MPI_Error_string", JAVA_INT, POINTER, POINTER)
                    .call(code, text.address(), arena.allocate(JAVA_INT).address());
            return failure == 0 ? text.getString(0).replaceAll("\\s+", " ") : "error " + code;
        }
    }
}

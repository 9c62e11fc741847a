package dev.muster.panama.internal.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * A C function that returns an {@code int} and takes integers and pointers, each given here as a {@code long}. MPI keeps
 * a pointer past the call that passes it, so a segment's scope could not vouch for it anyway.
 */
final class NativeFunction {
    private static final int MOST_PARAMETERS = 7;

    private final String name;
    private final MethodHandle handle;

    @SuppressWarnings("restricted")
    NativeFunction(String name, MemorySegment address, MemoryLayout... parameters) {
        this.name = name;
        MethodHandle exact = Linker.nativeLinker().downcallHandle(address, FunctionDescriptor.of(JAVA_INT, parameters));
        MethodHandle widened =
                MethodHandles.explicitCastArguments(exact, MethodType.methodType(int.class, longs(parameters.length)));
        handle = MethodHandles.dropArguments(widened, parameters.length, longs(MOST_PARAMETERS - parameters.length));
    }

    private static List<Class<?>> longs(int count) {
        return Collections.nCopies(count, long.class);
    }

    int call(long... arguments) {
        long[] all = Arrays.copyOf(arguments, MOST_PARAMETERS);
        return call(all[0], all[1], all[2], all[3], all[4], all[5], all[6]);
    }

    /** Allocates nothing. Arguments beyond the function's own are ignored. */
    int call(long a, long b, long c, long d, long e, long f, long g) {
        try {
            return (int) handle.invokeExact(a, b, c, d, e, f, g);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(name, impossible);
        }
    }

    @Override
    public String toString() {
        return name;
    }
}

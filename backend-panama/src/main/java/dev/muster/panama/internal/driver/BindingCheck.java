package dev.muster.panama.internal.driver;

import dev.muster.panama.internal.library.Library;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Checks a library before its generated class is touched. That class opens the library by its soname in a static
 * initializer, and so gets the copy that was loaded first; what it does not find there is a linkage error for good.
 */
public final class BindingCheck {
    private BindingCheck() {}

    /** Returns the functions of a generated class without initializing it: it has a nested class for each. */
    public static Stream<String> functions(Class<?> bindings) {
        return Stream.of(bindings.getDeclaredClasses())
                .map(Class::getSimpleName)
                .sorted();
    }

    /**
     * Checks that a library has some functions, and that it is the one that its soname stands for in this process.
     *
     * @throws UnavailableException if not
     */
    public static void require(Library library, String soname, Stream<String> functions) {
        Optional<SymbolLookup> bound = open(soname);
        functions.forEach(function -> {
            MemorySegment address = library.require(function);
            if (bound.flatMap(symbols -> symbols.find(function))
                    .filter(address::equals)
                    .isEmpty()) {
                throw new UnavailableException(library.location() + " is not the " + soname
                        + " that this process uses, and a process can have only one");
            }
        });
    }

    @SuppressWarnings("restricted")
    private static Optional<SymbolLookup> open(String soname) {
        try {
            return Optional.of(SymbolLookup.libraryLookup(soname, Arena.global()));
        } catch (IllegalArgumentException notLoadable) {
            return Optional.empty();
        }
    }
}

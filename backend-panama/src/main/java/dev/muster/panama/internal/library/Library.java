package dev.muster.panama.internal.library;

import dev.muster.provider.UnavailableException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;

/**
 * A native library, which stays loaded until the process ends.
 *
 * @param location its path, or its bare name if the system's loader found it
 * @param symbols what it and the libraries that it depends on export
 */
public record Library(String location, SymbolLookup symbols) {
    /**
     * Returns the address of a symbol.
     *
     * @throws UnavailableException if the library lacks it
     */
    public MemorySegment require(String symbol) {
        return symbols.find(symbol)
                .orElseThrow(() ->
                        new UnavailableException(location + " is too old or another library: it has no " + symbol));
    }
}

package dev.muster.cpu.internal.reduce;

import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;

/**
 * A class file that is never loaded as it stands, but copied as hidden classes. Each copy is given a value, which is a
 * constant to the compiler, and has a profile and compiled code of its own.
 *
 * @param host a lookup with full access in the template's package
 * @param file the name of the class file within that package
 */
public record ClassTemplate(Lookup host, String file) {
    /** Returns whether the class loader shows class files; that of a native image, for one, does not. */
    boolean isReadable() {
        return host.lookupClass().getResource(file) != null;
    }

    /** Defines a copy that is specialised for a value. */
    public <T> Class<? extends T> copyFor(Object value, Class<T> type) {
        try (InputStream bytes = host.lookupClass().getResourceAsStream(file)) {
            return host.defineHiddenClassWithClassData(bytes.readAllBytes(), value, true)
                    .lookupClass()
                    .asSubclass(type);
        } catch (IOException | IllegalAccessException e) {
            throw new IllegalStateException("cannot copy " + file + " for " + value, e);
        }
    }

    /** Tells a copy, given its own lookup, which value it is for. */
    public static <V> V valueOf(Lookup copy, Class<V> type) {
        try {
            return MethodHandles.classData(copy, ConstantDescs.DEFAULT_NAME, type);
        } catch (IllegalAccessException e) {
            throw new IllegalArgumentException(copy + " is not a copy's own lookup", e);
        }
    }
}

package dev.muster;

/**
 * Code that takes a value, and may throw a checked exception.
 *
 * @param <T> the type of the value
 * @param <E> the type of the exception
 */
@FunctionalInterface
public interface CheckedConsumer<T, E extends Exception> {
    /** Runs the code. */
    void accept(T value) throws E;
}

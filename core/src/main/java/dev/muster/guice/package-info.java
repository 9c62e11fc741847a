/**
 * Muster's bindings for Guice. Only this package needs Guice, so an engine that uses it adds {@code
 * com.google.inject:guice} to its own dependencies.
 */
@NullMarked
package dev.muster.guice;

import org.jspecify.annotations.NullMarked;

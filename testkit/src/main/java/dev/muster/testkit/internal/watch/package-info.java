/** Finds the deadlocks of a simulation. */
@NullMarked
package dev.muster.testkit.internal.watch;

import org.jspecify.annotations.NullMarked;

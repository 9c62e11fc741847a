/** Finds the deadlocks of a simulation. */
@NullMarked
package dev.muster.testkit.internal.deadlock;

import org.jspecify.annotations.NullMarked;

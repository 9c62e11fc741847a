/** {@code muster trace}: one timeline from the flight recordings of all ranks. */
@NullMarked
package dev.muster.cli.internal.trace;

import org.jspecify.annotations.NullMarked;

/** A backend that replaces the all-reduce of {@code cpu} with a ring. */
@NullMarked
package dev.muster.examples.ring;

import org.jspecify.annotations.NullMarked;

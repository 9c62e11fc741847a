/** The one encoding of a call that {@code core} and the backends compare, log and show in errors. */
@NullMarked
package dev.muster.internal.signature;

import org.jspecify.annotations.NullMarked;

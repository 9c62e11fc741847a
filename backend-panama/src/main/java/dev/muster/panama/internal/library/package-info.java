/** Finds native libraries, and says why one cannot be used. */
@NullMarked
package dev.muster.panama.internal.library;

import org.jspecify.annotations.NullMarked;

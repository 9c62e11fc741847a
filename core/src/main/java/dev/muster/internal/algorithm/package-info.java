/** The collective algorithms that run on any backend, and the selector that picks among them. */
@NullMarked
package dev.muster.internal.algorithm;

import org.jspecify.annotations.NullMarked;

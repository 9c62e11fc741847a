/** Counts what a collective algorithm sends, without running any ranks. */
@NullMarked
package dev.muster.testkit.internal.algorithm;

import org.jspecify.annotations.NullMarked;

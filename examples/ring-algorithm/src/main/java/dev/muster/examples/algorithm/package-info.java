/** A collective algorithm in a jar of its own. */
@NullMarked
package dev.muster.examples.algorithm;

import org.jspecify.annotations.NullMarked;

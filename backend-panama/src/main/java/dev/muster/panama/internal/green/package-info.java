/** Disjoint partitions of a GPU's SMs. */
@NullMarked
package dev.muster.panama.internal.green;

import org.jspecify.annotations.NullMarked;

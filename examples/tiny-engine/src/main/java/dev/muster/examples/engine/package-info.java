/** A tensor-parallel engine for a small transformer with seeded weights. */
@NullMarked
package dev.muster.examples.engine;

import org.jspecify.annotations.NullMarked;

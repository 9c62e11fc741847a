/** Tensor and pipeline parallelism for the Jlama inference engine. */
@NullMarked
package dev.muster.examples.jlama;

import org.jspecify.annotations.NullMarked;

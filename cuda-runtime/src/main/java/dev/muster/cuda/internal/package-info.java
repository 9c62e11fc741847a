/**
 * What a CUDA {@link dev.muster.memory.Device} does, whichever way it reaches the driver. It is no API: the two GPU
 * backends each put their own {@link dev.muster.cuda.internal.GpuDriver} beneath it, and so behave alike without
 * knowing each other.
 */
@NullMarked
package dev.muster.cuda.internal;

import org.jspecify.annotations.NullMarked;

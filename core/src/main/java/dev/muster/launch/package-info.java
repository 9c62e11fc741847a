/** Starts the ranks of a world as processes on this machine. */
@NullMarked
package dev.muster.launch;

import org.jspecify.annotations.NullMarked;

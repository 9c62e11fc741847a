/** The {@code tcp} backend: sends and receives between hosts that have nothing faster. */
@NullMarked
package dev.muster.cpu.internal.tcp;

import org.jspecify.annotations.NullMarked;

/** What {@code core} shares with Muster's own backends, beyond the service interfaces. */
@NullMarked
package dev.muster.internal.backend;

import org.jspecify.annotations.NullMarked;

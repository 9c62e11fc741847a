/** Bounds that the builders and the deployment reader both enforce. */
@NullMarked
package dev.muster.internal.limits;

import org.jspecify.annotations.NullMarked;

/** The {@code nccl} backend. */
@NullMarked
package dev.muster.panama.internal.nccl;

import org.jspecify.annotations.NullMarked;

/** What Muster's own packages and its testkit need of public types beyond their API. */
@NullMarked
package dev.muster.internal.access;

import org.jspecify.annotations.NullMarked;

/**
 * For engines, tests that run on many ranks, with faults if they like. For backends, tests that hold them to the
 * contract of {@link dev.muster.collective.Collective}.
 */
@NullMarked
package dev.muster.testkit;

import org.jspecify.annotations.NullMarked;

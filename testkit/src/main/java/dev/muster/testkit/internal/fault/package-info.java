/** The wrappers that inject faults. */
@NullMarked
package dev.muster.testkit.internal.fault;

import org.jspecify.annotations.NullMarked;

/** The CUDA driver through the generated bindings, and the device on top of it. */
@NullMarked
package dev.muster.panama.internal.driver;

import org.jspecify.annotations.NullMarked;

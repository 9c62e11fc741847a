/** A benchmark that compares Jlama on Muster with plain Jlama. An engine needs none of it. */
@NullMarked
package dev.muster.examples.jlama.bench;

import org.jspecify.annotations.NullMarked;

/** Words that the messages of the core and of the {@code cpu} and {@code tcp} backends have in common. */
@NullMarked
package dev.muster.internal.wording;

import org.jspecify.annotations.NullMarked;

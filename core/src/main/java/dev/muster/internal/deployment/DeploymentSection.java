package dev.muster.internal.deployment;

import java.util.List;

/**
 * Reads one part of a deployment from each file in turn. Files merge because a section keeps what it has read until a
 * later file sets the same key; a null there unsets it.
 */
interface DeploymentSection {
    /** Returns the top-level keys that this section reads. */
    List<String> keys();

    /** Reads this section from the next file. */
    void read(SectionKeys file);
}

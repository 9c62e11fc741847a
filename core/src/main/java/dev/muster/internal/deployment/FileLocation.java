package dev.muster.internal.deployment;

import java.nio.file.Path;

/** A line of a file, counted from 1; 0 stands for the file as a whole. */
record FileLocation(Path file, int line) {
    @Override
    public String toString() {
        return line == 0 ? file.toString() : file + ":" + line;
    }
}

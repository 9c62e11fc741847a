package dev.muster.it.docs;

import java.util.Optional;
import java.util.regex.Pattern;

/** A block of code on a page, whose text starts at {@code line}. */
record Block(Page page, int line, String language, String text) {
    private static final Pattern FILE_NAME = Pattern.compile("\\A// (\\w+\\.java)\n");

    /** Returns the name under which the reader saves the block, if its first line gives one. */
    Optional<String> fileName() {
        return FILE_NAME.matcher(text).results().map(match -> match.group(1)).findFirst();
    }

    @Override
    public String toString() {
        return page + ":" + line;
    }
}

package dev.muster.it.docs;

/** A block of code on a page, whose text starts at {@code line}. */
record Block(Page page, int line, String language, String text) {
    @Override
    public String toString() {
        return page + ":" + line;
    }
}

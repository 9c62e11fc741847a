package dev.muster.internal.deployment;

import java.io.IOException;
import java.io.Reader;
import org.yaml.snakeyaml.reader.StreamReader;

/**
 * Feeds text to SnakeYAML and stops it inside an enormous word or comment. SnakeYAML copies all that it has looked
 * ahead at for every kilobyte that it reads, so one such token would take minutes.
 */
final class TokenLimit extends Reader {
    private static final int MAX_CHARACTERS = 256 * 1024;

    private final String text;
    private final StreamReader stream;
    private int position;
    private int codePointsRead;

    TokenLimit(String text) {
        this.text = text;
        this.stream = new StreamReader(this);
    }

    /** Returns the text in the form that the parser takes. */
    StreamReader stream() {
        return stream;
    }

    @Override
    public int read(char[] target, int offset, int length) throws IOException {
        if (position == text.length()) {
            return -1;
        }
        if (codePointsRead - stream.getIndex() > MAX_CHARACTERS) {
            throw new IOException("a word or comment is above the limit of " + MAX_CHARACTERS + " characters");
        }
        int end = Math.min(position + length, text.length());
        if (end - position > 1 && Character.isHighSurrogate(text.charAt(end - 1))) {
            end--;
        }
        int count = end - position;
        text.getChars(position, end, target, offset);
        codePointsRead += text.codePointCount(position, end);
        position = end;
        return count;
    }

    @Override
    public void close() {}
}

package dev.muster.internal.deployment;

/** Thrown when the rest of a file cannot be understood, so that reading it must end. */
final class UnreadableFileException extends Exception {
    private static final long serialVersionUID = 1;

    private final int line;

    UnreadableFileException(int line, String message) {
        super(message);
        this.line = line;
    }

    int line() {
        return line;
    }
}

package dev.muster.launch;

import dev.muster.provider.MusterException;

/** The process of a rank has ended with a status other than 0. */
public final class RankExitException extends MusterException {
    private static final long serialVersionUID = 1;

    /** The JDK, like a shell, gives a death by signal as this plus the signal's number. */
    private static final int SIGNAL_BASE = 128;

    private final int rank;
    private final int status;

    RankExitException(int rank, String name, int status) {
        super(name + " " + describe(status));
        this.rank = rank;
        this.status = status;
    }

    /** Only signals whose numbers are the same on every system are named. */
    private static String describe(int status) {
        String signal = switch (status - SIGNAL_BASE) {
            case 1 -> "SIGHUP";
            case 2 -> "SIGINT";
            case 3 -> "SIGQUIT";
            case 4 -> "SIGILL";
            case 6 -> "SIGABRT";
            case 8 -> "SIGFPE";
            case 9 -> "SIGKILL";
            case 11 -> "SIGSEGV";
            case 13 -> "SIGPIPE";
            case 15 -> "SIGTERM";
            default -> "";
        };
        return signal.isEmpty()
                ? "exited with status " + status
                : "was ended by " + signal + " (status " + status + ")";
    }

    /** Returns the world rank whose process ended. */
    public int rank() {
        return rank;
    }

    /** Returns the process's exit status, which after a signal is 128 plus the signal's number. */
    public int status() {
        return status;
    }
}

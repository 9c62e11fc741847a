package dev.muster.cli.internal.launch;

import static dev.muster.collective.CommunicationException.Reason.ABORTED;
import static dev.muster.collective.CommunicationException.Reason.PEER_CLOSED;
import static dev.muster.collective.CommunicationException.Reason.PEER_DIED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.collective.CommunicationException;
import java.io.PrintWriter;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Set;
import picocli.CommandLine.ExitCode;

/**
 * The output of a child JVM. All of it goes down one pipe, in order, as lines of {@code MARK KIND TEXT}; the parent
 * alone writes to the user's streams. A line without the mark is the JVM's or a library's, and never a result.
 */
final class ChildOutput implements Output {
    /** Tells a JVM that it is a child. */
    static final String VARIABLE = "MUSTER_RELAY";

    private static final String MARK = "\036muster ";

    enum Kind {
        RESULT,
        NOTE,
        PROGRESS,
        BAD_INPUT,
        FAILURE,
        /** A failure that only follows from another rank's. */
        CONSEQUENCE,
        FOREIGN
    }

    record Message(Kind kind, String text) {
        static Message parse(String line) {
            int mark = line.indexOf(MARK);
            if (mark < 0) {
                return new Message(Kind.FOREIGN, line);
            }
            int kind = mark + MARK.length();
            int space = line.indexOf(' ', kind);
            return new Message(
                    Kind.valueOf(line.substring(kind, space)), URLDecoder.decode(line.substring(space + 1), UTF_8));
        }
    }

    private final PrintWriter pipe;

    ChildOutput(PrintWriter pipe) {
        this.pipe = pipe;
    }

    @Override
    public void result(String text) {
        send(Kind.RESULT, text);
    }

    @Override
    public void note(String text) {
        send(Kind.NOTE, text);
    }

    @Override
    public void progress(String activity) {
        send(Kind.PROGRESS, activity);
    }

    /** Passes a failure on, and returns the status with which to exit. */
    int fail(Throwable thrown) {
        Failure failure = Failure.of(thrown);
        if (thrown instanceof CommunicationException e
                && Set.of(PEER_DIED, PEER_CLOSED, ABORTED).contains(e.reason())) {
            send(Kind.CONSEQUENCE, failure.getMessage());
        } else {
            send(failure.status() == ExitCode.USAGE ? Kind.BAD_INPUT : Kind.FAILURE, failure.getMessage());
        }
        return failure.status();
    }

    private void send(Kind kind, String text) {
        pipe.println(MARK + kind + " " + URLEncoder.encode(text, UTF_8));
        pipe.flush();
    }
}

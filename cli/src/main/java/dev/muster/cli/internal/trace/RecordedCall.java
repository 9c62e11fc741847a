package dev.muster.cli.internal.trace;

import dev.muster.cli.internal.launch.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * One call of one rank, as a flight recording has it. Times are in nanoseconds since 1970, by that rank's clock.
 *
 * @param groupId the same on all members of a group, and on no other group of the job
 * @param peer the world rank with which a send or a receive deals, or -1
 * @param failure empty if the call succeeded
 */
record RecordedCall(
        int rank,
        String group,
        String groupId,
        long sequence,
        String operation,
        String call,
        String algorithm,
        String label,
        long bytes,
        int peer,
        long start,
        long end,
        String failure) {
    private static final String EVENT = "dev.muster.Call";

    /** Returns the calls in a recording. */
    static List<RecordedCall> read(Path file) {
        List<RecordedCall> calls = new ArrayList<>();
        try (RecordingFile recording = new RecordingFile(file)) {
            while (recording.hasMoreEvents()) {
                RecordedEvent event = recording.readEvent();
                if (!event.getEventType().getName().equals(EVENT)) {
                    continue;
                }
                if (!event.hasField("groupId")) {
                    throw Failure.badInput(
                            file
                                    + " was recorded with Muster 0.1.0, whose events do not tell groups apart; record it again");
                }
                calls.add(of(event));
            }
        } catch (IOException | IndexOutOfBoundsException | InternalError e) {
            // The JDK's parser reports some damage with the last two.
            throw Failure.badInput("cannot read " + file + " as a flight recording: " + e.getMessage());
        }
        return calls;
    }

    private static RecordedCall of(RecordedEvent event) {
        return new RecordedCall(
                event.getInt("rank"),
                event.getString("group"),
                event.getString("groupId"),
                event.getLong("sequence"),
                event.getString("operation"),
                event.getString("call"),
                event.getString("algorithm"),
                event.getString("label"),
                event.getLong("bytes"),
                event.getInt("peer"),
                ChronoUnit.NANOS.between(Instant.EPOCH, event.getStartTime()),
                ChronoUnit.NANOS.between(Instant.EPOCH, event.getEndTime()),
                Objects.requireNonNullElse(event.getString("failure"), ""));
    }

    boolean isCollective() {
        return !operation.equals("exchange");
    }

    /** Returns whether the call could not have ended before all members had begun it. */
    boolean synchronizes() {
        return failure.isEmpty() && (operation.equals("barrier") || (operation.equals("all-reduce") && bytes > 0));
    }

    RecordedCall shifted(long nanos) {
        return new RecordedCall(
                rank,
                group,
                groupId,
                sequence,
                operation,
                call,
                algorithm,
                label,
                bytes,
                peer,
                start + nanos,
                end + nanos,
                failure);
    }
}

package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.CALLS_LOGGED;
import static dev.muster.cpu.internal.collective.ControlFile.LOG_ENTRIES;
import static dev.muster.cpu.internal.collective.ControlFile.STEP;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A member's last calls, kept where peers can read them even if it is stopped or dead. Peers read only to word an error,
 * so the lines stay in the writer's cache, and a member that is still running may show an entry half written.
 */
final class CallLog {
    private static final long NO_SEQUENCE = -1;

    private final ControlFile file;
    private final int self;
    private final Signature transfers = new Signature();
    private long logged;
    private long lastSequence = NO_SEQUENCE;

    CallLog(ControlFile file, int self) {
        this.file = file;
        this.self = self;
    }

    /** Logs a collective call, unless an earlier step of it has. */
    void add(Call call, Signature signature) {
        if (call.sequence() != lastSequence) {
            lastSequence = call.sequence();
            add(lastSequence, signature);
        }
    }

    void add(Batch batch) {
        if (batch.size() > 0) {
            transfers.set(batch);
            add(NO_SEQUENCE, transfers);
        }
    }

    /** An entry is laid out as the head of a post, with the sequence number for the step. */
    private void add(long sequence, Signature signature) {
        long entry = file.logEntry(self, logged);
        file.set(entry + STEP, sequence);
        signature.writeTo(file, entry);
        file.setRelease(file.status(self) + CALLS_LOGGED, ++logged);
    }

    /** Describes a member's last calls, oldest first. */
    List<String> of(int member) {
        long end = file.getAcquire(file.status(member) + CALLS_LOGGED);
        if (end == 0) {
            return List.of("none");
        }
        return LongStream.range(Math.max(0, end - LOG_ENTRIES), end)
                .mapToObj(call -> describe(file.logEntry(member, call)))
                .toList();
    }

    private String describe(long entry) {
        long sequence = file.get(entry + STEP);
        return (sequence == NO_SEQUENCE ? "" : "#" + sequence + " ") + Signature.describe(file, entry);
    }
}

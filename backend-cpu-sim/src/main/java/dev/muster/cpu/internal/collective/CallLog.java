package dev.muster.cpu.internal.collective;

import static dev.muster.cpu.internal.collective.ControlFile.FLAG;
import static dev.muster.cpu.internal.collective.ControlFile.LOG_ENTRIES;
import static dev.muster.cpu.internal.collective.ControlFile.SEQUENCE;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import java.util.List;
import java.util.stream.IntStream;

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

    /** An entry is laid out as the head of a post, and marked as if each call were a step. */
    private void add(long sequence, Signature signature) {
        long entry = file.logEntry(self, ++logged);
        file.set(entry + SEQUENCE, sequence);
        signature.writeDetails(file, entry);
        file.setRelease(entry + FLAG, signature.flag(logged));
    }

    /** Describes a member's last calls, oldest first. The newest is the one whose mark the next does not follow. */
    List<String> of(int member) {
        long[] flags = IntStream.range(0, LOG_ENTRIES)
                .mapToLong(i -> file.getAcquire(file.logEntry(member, i) + FLAG))
                .toArray();
        int newest = IntStream.range(0, LOG_ENTRIES)
                .filter(i -> !Signature.marks(flags[(i + 1) % LOG_ENTRIES], flags[i] + 1))
                .findFirst()
                .orElseThrow();
        List<String> calls = IntStream.rangeClosed(newest + 1, newest + LOG_ENTRIES)
                .filter(i -> flags[i % LOG_ENTRIES] != 0)
                .mapToObj(i -> describe(flags[i % LOG_ENTRIES], file.logEntry(member, i)))
                .toList();
        return calls.isEmpty() ? List.of("none") : calls;
    }

    private String describe(long flag, long entry) {
        long sequence = file.get(entry + SEQUENCE);
        return (sequence == NO_SEQUENCE ? "" : "#" + sequence + " ") + Signature.describe(flag, file, entry);
    }
}

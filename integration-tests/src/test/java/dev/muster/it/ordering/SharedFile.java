package dev.muster.it.ordering;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The past of one mapped file: its flags, and for each other byte the last write and each rank's last read. */
final class SharedFile {
    private final Access[] writes;
    private final Access[][] reads;
    private final Map<Integer, Flag> flags = new HashMap<>();

    SharedFile(int ranks, int bytes) {
        writes = new Access[bytes];
        reads = new Access[ranks][bytes];
    }

    Flag flag(int offset, long initial) {
        return flags.computeIfAbsent(offset, _ -> new Flag(reads.length, initial));
    }

    /** Notes a read, and shows the writes that it reads from. */
    void read(int offset, int bytes, Access read, Consumer<Access> sources) {
        distinct(writes, offset, bytes, sources);
        Arrays.fill(reads[read.rank()], offset, offset + bytes, read);
    }

    /** Notes a write, and shows the reads and writes that have to be over by now. */
    void write(int offset, int bytes, Access write, Consumer<Access> conflicts) {
        distinct(writes, offset, bytes, conflicts);
        for (Access[] ofRank : reads) {
            distinct(ofRank, offset, bytes, conflicts);
        }
        Arrays.fill(writes, offset, offset + bytes, write);
    }

    @SuppressWarnings("ReferenceEquality") // It only spares repeats along a run of bytes.
    private static void distinct(Access[] accesses, int offset, int bytes, Consumer<Access> action) {
        Access previous = null;
        for (int at = offset; at < offset + bytes; at++) {
            if (accesses[at] != previous && accesses[at] != null) {
                previous = accesses[at];
                action.accept(previous);
            }
        }
    }
}

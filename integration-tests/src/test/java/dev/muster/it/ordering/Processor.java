package dev.muster.it.ordering;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.it.ordering.WeakMemory.Place;
import java.lang.foreign.MemorySegment;

/**
 * One rank's view of a {@link WeakMemory}. A store carries what its rank knew at its last release; a load adds that to
 * what the rank will know at its next acquire. Accesses and fences need the memory's lock.
 */
final class Processor {
    private final WeakMemory memory;
    private final int rank;
    private Clock known;
    private Clock releasedByFence;
    private Clock loaded;
    private volatile boolean forming;
    private volatile int flagsStored;
    private volatile Runnable beforeReadingAPeer = () -> {};

    Processor(WeakMemory memory, int rank) {
        this.memory = memory;
        this.rank = rank;
        known = new Clock(memory.ranks());
        releasedByFence = known;
        loaded = known;
    }

    /** Makes this the calling thread's processor, and forms the world. The rendezvous orders that, out of sight. */
    Communicator formWorld(Rank member) {
        Hooks.use(this);
        forming = true;
        Communicator world = member.world();
        forming = false;
        return world;
    }

    WeakMemory memory() {
        return memory;
    }

    /** Returns how many flags the rank has stored for its peers to wait on, which leaves out those of its log. */
    int flagsStored() {
        return flagsStored;
    }

    /** Has the rank run something, without the lock, whenever it is about to copy from memory that a peer lent. */
    void beforeReadingAPeer(Runnable action) {
        beforeReadingAPeer = action;
    }

    void aboutToReadAPeer() {
        beforeReadingAPeer.run();
    }

    void read(String site, MemorySegment segment, long offset, long bytes) {
        if (segment.isMapped() && bytes > 0) {
            Place place = memory.place(segment, offset);
            Access read = access(site);
            place.file().read(place.offset(), (int) bytes, read, write -> {
                checkOrdered(write, read);
                loaded = loaded.join(write.released());
            });
        }
    }

    void write(String site, MemorySegment segment, long offset, long bytes) {
        if (segment.isMapped() && bytes > 0) {
            Place place = memory.place(segment, offset);
            Access write = access(site);
            place.file().write(place.offset(), (int) bytes, write, earlier -> checkOrdered(earlier, write));
        }
    }

    long loadFlag(String site, MemorySegment segment, long offset, boolean acquire) {
        if (forming) {
            return segment.get(JAVA_LONG, offset);
        }
        Flag.Store store = flag(segment, offset).load(rank, known);
        loaded = loaded.join(store.access().released());
        if (acquire && memory.honours(site, "acquire")) {
            known = known.join(store.access().released());
        }
        return store.value();
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // The lock is held.
    void storeFlag(String site, MemorySegment segment, long offset, long value, boolean release) {
        if (forming) {
            return;
        }
        known = known.tick(rank);
        Clock released = release && memory.honours(site, "release") ? known : releasedByFence;
        flag(segment, offset).store(value, new Access(rank, known.time(rank), site, released));
        if (!site.startsWith("CallLog.")) {
            flagsStored++;
        }
    }

    void fence(String site, boolean acquire, boolean release) {
        if (memory.honours(site, "fence")) {
            known = acquire ? known.join(loaded) : known;
            releasedByFence = release ? known : releasedByFence;
        }
    }

    private Flag flag(MemorySegment segment, long offset) {
        Place place = memory.place(segment, offset);
        return place.file().flag(place.offset(), segment.get(JAVA_LONG, offset));
    }

    private Access access(String site) {
        known = known.tick(rank);
        return new Access(rank, known.time(rank), site, releasedByFence);
    }

    private void checkOrdered(Access earlier, Access later) {
        if (!earlier.happensBefore(known)) {
            memory.race(earlier, later);
        }
    }
}

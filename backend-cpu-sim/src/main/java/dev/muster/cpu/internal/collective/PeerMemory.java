package dev.muster.cpu.internal.collective;

import dev.muster.collective.CommunicationException;
import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.cpu.internal.memory.SharedFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel.MapMode;
import java.util.ArrayList;
import java.util.List;

/**
 * Read-only mappings of the allocations that peers have lent, kept for later calls. A mapping of one that has since
 * been freed holds no memory, only addresses, and goes when it has become the least recently used.
 */
final class PeerMemory implements AutoCloseable {
    /** Linux allows a process about 65,000 mappings, of which a group takes no more than this. */
    private static final int MOST_MAPPINGS = 2048;

    private static final int FEWEST_FOR_A_PEER = 4;

    private final Roster roster;
    private final int mostForAPeer;

    /** For each member, the most recently used last. */
    private final List<List<Mapping>> mappings = new ArrayList<>();

    private record Mapping(long id, Arena arena, MemorySegment segment) {}

    PeerMemory(Roster roster) {
        this.roster = roster;
        mostForAPeer = Math.max(FEWEST_FOR_A_PEER, MOST_MAPPINGS / roster.size());
    }

    /** Returns a peer's allocation. The segment is valid until the next request for the same peer. */
    MemorySegment of(int member, long id) {
        while (mappings.size() <= member) {
            mappings.add(new ArrayList<>());
        }
        List<Mapping> known = mappings.get(member);
        for (int i = known.size() - 1; i >= 0; i--) {
            Mapping mapping = known.get(i);
            if (mapping.id() == id) {
                if (i != known.size() - 1) {
                    known.add(known.remove(i));
                }
                return mapping.segment();
            }
        }
        if (known.size() == mostForAPeer) {
            known.removeFirst().arena().close();
        }
        known.add(map(member, id));
        return known.getLast().segment();
    }

    @SuppressWarnings("MustBeClosedChecker") // The mapping owns the arena.
    private Mapping map(int member, long id) {
        Arena arena = Arena.ofShared();
        try {
            return new Mapping(
                    id,
                    arena,
                    SharedFiles.map(Allocation.file(roster.directoryOf(member), id), MapMode.READ_ONLY, arena));
        } catch (IOException e) {
            arena.close();
            // The usual reason for a missing file is that its owner has given up or died.
            roster.checkNoFailure();
            CommunicationException death = roster.death();
            throw death != null ? death : new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        mappings.forEach(known -> known.forEach(mapping -> mapping.arena().close()));
    }
}

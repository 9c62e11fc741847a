package dev.muster.cpu.internal.collective;

import dev.muster.collective.CommunicationException;
import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.cpu.internal.memory.MappingLimit;
import dev.muster.cpu.internal.memory.SharedFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Read-only mappings of the allocations that peers have exposed, kept for later calls. A mapping of one that has since
 * been freed holds no memory, only addresses. Each new mapping pays for a look at a few old ones, and drops those that
 * were freed; calls on buffers that are already mapped pay nothing.
 */
final class PeerMemory implements AutoCloseable {
    /** Linux allows a process about 65,000 mappings, of which a group takes no more than this. */
    private static final int MOST_MAPPINGS = 2048;

    private static final int FEWEST_FOR_A_PEER = 4;

    /** More than one, so that freed mappings go faster than they can come. */
    private static final int LOOKS_PER_MAPPING = 2;

    private final Membership membership;
    private final MappingLimit limit;
    private final int mostForAPeer;
    private final List<PeerMappings> byPeer = new ArrayList<>();

    private record Mapping(long id, Arena arena, MemorySegment segment) {}

    PeerMemory(Membership membership, MappingLimit limit) {
        this.membership = membership;
        this.limit = limit;
        mostForAPeer = Math.max(FEWEST_FOR_A_PEER, MOST_MAPPINGS / membership.size());
    }

    /** Returns a peer's allocation. The segment is valid until the next request for the same peer. */
    MemorySegment of(int member, long id) {
        while (byPeer.size() <= member) {
            byPeer.add(new PeerMappings(byPeer.size()));
        }
        return byPeer.get(member).segment(id);
    }

    @Override
    public void close() {
        byPeer.forEach(lender -> lender.known.forEach(this::unmap));
    }

    private void unmap(Mapping mapping) {
        mapping.arena().close();
        limit.release();
    }

    /** The mappings of one member's allocations. */
    private final class PeerMappings {
        private final int member;

        /** The most recently used last. */
        private final List<Mapping> known = new ArrayList<>();

        private int nextToLookAt;

        PeerMappings(int member) {
            this.member = member;
        }

        MemorySegment segment(long id) {
            for (int i = known.size() - 1; i >= 0; i--) {
                Mapping mapping = known.get(i);
                if (mapping.id() == id) {
                    if (i != known.size() - 1) {
                        known.add(known.remove(i));
                    }
                    return mapping.segment();
                }
            }
            makeRoom();
            known.add(map(id));
            return known.getLast().segment();
        }

        private void makeRoom() {
            for (int look = 0; look < LOOKS_PER_MAPPING && !known.isEmpty(); look++) {
                nextToLookAt %= known.size();
                if (Files.exists(file(known.get(nextToLookAt).id()))) {
                    nextToLookAt++;
                } else {
                    unmap(known.remove(nextToLookAt));
                }
            }
            if (known.size() == mostForAPeer) {
                unmap(known.removeFirst());
            }
        }

        private Path file(long id) {
            return Allocation.file(membership.directoryOf(member), id);
        }

        @SuppressWarnings("MustBeClosedChecker") // The mapping owns the arena.
        private Mapping map(long id) {
            limit.acquire();
            Arena arena = Arena.ofShared();
            try {
                return new Mapping(id, arena, SharedFiles.map(file(id), MapMode.READ_ONLY, arena));
            } catch (IOException e) {
                arena.close();
                limit.release();
                // The usual reason for a missing file is that its owner has given up or died.
                membership.checkNoFailure();
                CommunicationException death = membership.death();
                throw death != null
                        ? death
                        : new UncheckedIOException(
                                "cannot map a buffer of rank " + membership.worldRank(member) + ": " + e.getMessage(),
                                e);
            }
        }
    }
}

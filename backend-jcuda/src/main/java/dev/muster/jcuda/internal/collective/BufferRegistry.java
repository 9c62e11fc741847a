package dev.muster.jcuda.internal.collective;

import dev.muster.collective.GroupContext;
import dev.muster.cuda.internal.CudaDriverException;
import dev.muster.memory.Buffer;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** This member's buffers that every peer has mapped, and where. One thread uses it at a time. */
final class BufferRegistry {
    private final GroupContext group;
    private final PeerMappings links;
    private final List<Registration> registrations = new ArrayList<>();

    /** A buffer as each member addresses it. */
    static final class Registration {
        private final Buffer buffer;
        private final long start;
        private final long[] starts;

        private Registration(Buffer buffer, long[] starts) {
            this.buffer = buffer;
            this.start = buffer.address();
            this.starts = starts;
        }

        /** Returns a member's address for one of this member's. */
        long translate(int member, long address) {
            return starts[member] + (address - start);
        }
    }

    BufferRegistry(GroupContext group, PeerMappings links) {
        this.group = group;
        this.links = links;
    }

    /** Trades handles with the peers. A buffer that cannot be exported, or that one peer cannot map, stays staged. */
    void register(Buffer buffer) {
        registrations.removeIf(known -> !known.buffer.isOpen());
        Optional<IpcAddress> own = buffer.count() == 0 ? Optional.empty() : links.offer(buffer.address());
        own.ifPresent(place -> links.keep(buffer, place));
        List<SharedFields> offers =
                SharedFields.share(group, own.map(IpcAddress::text).orElse(""));
        Object[] reached = IntStream.range(0, group.size())
                .mapToObj(member -> reach(member, offers.get(member).text(0)))
                .toArray();
        long[] starts = SharedFields.share(group, reached).stream()
                .mapToLong(said -> said.number(group.rank()))
                .toArray();
        if (Arrays.stream(starts).allMatch(start -> start != 0)) {
            registrations.add(new Registration(buffer, starts));
        } else {
            System.getLogger("dev.muster").log(Level.DEBUG, "Peers cannot map {0}, so it will be staged", buffer);
        }
    }

    private long reach(int member, String offer) {
        try {
            return offer.isEmpty() ? 0 : links.reach(member, IpcAddress.parse(offer));
        } catch (CudaDriverException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Cannot map a peer's buffer", e);
            return 0;
        }
    }

    /** Returns the registration that covers a range. That of a closed buffer does not, whatever is at its address now. */
    @Nullable
    Registration covering(long address, long bytes) {
        for (int i = registrations.size() - 1; i >= 0; i--) {
            Registration known = registrations.get(i);
            if (address >= known.start
                    && address + bytes <= known.start + known.buffer.byteSize()
                    && known.buffer.isOpen()) {
                return known;
            }
        }
        return null;
    }
}

package dev.muster.panama.internal.mpi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.muster.panama.internal.mpi.Transport.Arrival;
import dev.muster.panama.internal.mpi.Transport.Requests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Letters: messages of any length that the receiver does not expect one by one, and the sender does not wait for. */
final class Post {
    private final Transport transport;
    private final Chores chores;

    /** A message and the process that sent it. */
    record Letter(int process, ByteBuffer contents) {}

    Post(Transport transport, Chores chores) {
        this.transport = transport;
        this.chores = chores;
    }

    void send(int process, int tag, byte[] contents) {
        Parcel parcel = new Parcel(process, contents.length);
        parcel.memory.copyFrom(MemorySegment.ofArray(contents));
        parcel.request.send(0, parcel.memory, contents.length, process, tag);
        if (!parcel.isDelivered()) {
            chores.add(parcel::isDelivered);
        }
    }

    /** Returns the receiving end of a tag. There is only one, and it stays reachable while letters may come. */
    Inbox inbox(int tag) {
        return new Inbox(tag);
    }

    /** Not safe for concurrent use. */
    final class Inbox {
        private final int tag;
        private final List<Parcel> arriving = new ArrayList<>();

        private Inbox(int tag) {
            this.tag = tag;
        }

        /** Returns the letters that have come, each process's in the order sent. */
        List<Letter> collect() {
            for (Optional<Arrival> next = transport.probe(tag); next.isPresent(); next = transport.probe(tag)) {
                Parcel parcel = new Parcel(next.get().process(), next.get().bytes());
                parcel.request.receive(0, parcel.memory, parcel.process, tag);
                arriving.add(parcel);
            }
            return arriving.isEmpty() ? List.of() : takeDelivered();
        }

        private List<Letter> takeDelivered() {
            List<Letter> letters = new ArrayList<>();
            Set<Integer> behind = new HashSet<>();
            for (Iterator<Parcel> parcels = arriving.iterator(); parcels.hasNext(); ) {
                Parcel parcel = parcels.next();
                if (!behind.contains(parcel.process) && parcel.isDelivered()) {
                    letters.add(new Letter(parcel.process, ByteBuffer.wrap(parcel.memory.toArray(JAVA_BYTE))));
                    parcels.remove();
                } else {
                    behind.add(parcel.process);
                }
            }
            return letters;
        }
    }

    /** A letter that MPI is moving. Its memory goes when nothing refers to it. */
    private final class Parcel {
        final int process;
        final MemorySegment memory;
        final Requests request;

        Parcel(int process, int bytes) {
            Arena arena = Arena.ofAuto();
            this.process = process;
            memory = arena.allocate(bytes);
            request = transport.newRequests(1, arena);
        }

        boolean isDelivered() {
            try {
                request.test();
                return !request.isActive(0);
            } finally {
                Reference.reachabilityFence(this);
            }
        }
    }
}

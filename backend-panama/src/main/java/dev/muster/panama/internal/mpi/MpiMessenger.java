package dev.muster.panama.internal.mpi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.muster.panama.internal.mpi.MpiTransport.Arrival;
import dev.muster.panama.internal.mpi.MpiTransport.Requests;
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

/**
 * Sends and receives messages of any length, which the receiver does not expect one by one and the sender does not wait
 * for.
 */
final class MpiMessenger {
    private final MpiTransport transport;
    private final MpiProgressThread progress;

    /** A message and the process that sent it. */
    record Received(int process, ByteBuffer contents) {}

    MpiMessenger(MpiTransport transport, MpiProgressThread progress) {
        this.transport = transport;
        this.progress = progress;
    }

    void send(int process, int tag, byte[] contents) {
        InFlight transfer = new InFlight(process, contents.length);
        transfer.memory.copyFrom(MemorySegment.ofArray(contents));
        transfer.request.send(0, transfer.memory, contents.length, process, tag);
        if (!transfer.isDelivered()) {
            progress.add(transfer::isDelivered);
        }
    }

    /** Returns the receiving end of a tag. There is only one, and it stays reachable while messages may come. */
    Receiver receiver(int tag) {
        return new Receiver(tag);
    }

    /** The receiving end of one tag. Not safe for concurrent use. */
    final class Receiver {
        private final int tag;
        private final List<InFlight> arriving = new ArrayList<>();

        private Receiver(int tag) {
            this.tag = tag;
        }

        /** Returns the messages that have come, each process's in the order sent. */
        List<Received> collect() {
            for (Optional<Arrival> next = transport.probe(tag); next.isPresent(); next = transport.probe(tag)) {
                InFlight transfer =
                        new InFlight(next.get().process(), next.get().bytes());
                transfer.request.receive(0, transfer.memory, transfer.process, tag);
                arriving.add(transfer);
            }
            return arriving.isEmpty() ? List.of() : takeDelivered();
        }

        private List<Received> takeDelivered() {
            List<Received> messages = new ArrayList<>();
            Set<Integer> behind = new HashSet<>();
            for (Iterator<InFlight> transfers = arriving.iterator(); transfers.hasNext(); ) {
                InFlight transfer = transfers.next();
                if (!behind.contains(transfer.process) && transfer.isDelivered()) {
                    messages.add(new Received(transfer.process, ByteBuffer.wrap(transfer.memory.toArray(JAVA_BYTE))));
                    transfers.remove();
                } else {
                    behind.add(transfer.process);
                }
            }
            return messages;
        }
    }

    /** A message that MPI is moving. Its memory goes when nothing refers to it. */
    private final class InFlight {
        final int process;
        final MemorySegment memory;
        final Requests request;

        InFlight(int process, int bytes) {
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

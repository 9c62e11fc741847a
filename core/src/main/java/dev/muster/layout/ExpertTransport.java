package dev.muster.layout;

import dev.muster.Communicator;
import dev.muster.Operations;
import dev.muster.internal.call.CompoundCall;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.layout.Routing.Inbound;
import dev.muster.layout.Routing.Outbound;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import org.jspecify.annotations.Nullable;

/**
 * The all-to-all exchanges that send rows to their experts and back. The caller has checked the arguments.
 *
 * <pre>
 * rows --gather--&gt; sent --all-to-all--&gt; received --gather--&gt; expert rows
 * rows &lt;-combine-- sent &lt;--all-to-all-- received &lt;--gather-- expert rows
 * </pre>
 */
final class ExpertTransport implements AutoCloseable {
    private final RowFormat format;
    private final Communicator group;
    private final Device device;
    private final ExpertKernels kernels;
    private final GrowingBuffer sent;
    private final GrowingBuffer received;
    private final GrowingBuffer indices;
    private final ByteOrderCheck byteOrder = new ByteOrderCheck();

    /**
     * The end of the last dispatch or combine, if it was enqueued. They share scratch memory, so each waits for the one
     * before.
     */
    private @Nullable DeviceEvent inFlight;

    private boolean closed;

    ExpertTransport(RowFormat format, Communicator group, Device device, ExpertKernels kernels) {
        this.format = format;
        this.group = group;
        this.device = device;
        this.kernels = kernels;
        sent = new GrowingBuffer(device, format.type());
        received = new GrowingBuffer(device, format.type());
        indices = new GrowingBuffer(device, DataType.INT32);
    }

    void reserve(int choices, int expertRows) {
        checkOpen();
        sent.reserve(format.elements(choices));
        received.reserve(format.elements(expertRows));
        if (format.kind() != MemoryKind.HOST) {
            indices.reserve(Math.max(choices, expertRows));
        }
    }

    void dispatch(Routing routing, Buffer rows, Buffer expertRows, @Nullable DeviceStream stream) {
        Outbound out = routing.outbound;
        Inbound in = routing.inbound;
        byteOrder.warn(rows);
        byteOrder.warn(expertRows);
        trip(routing, stream, () -> {
            Buffer sending = sent.first(format.elements(out.rowOfSent().length));
            Buffer receiving = received.first(format.elements(routing.expertRows()));
            gather(firstRows(rows, routing.rows()), out.rowOfSent(), sending, stream);
            calls(stream).allToAll(sending, receiving, out.elements(), in.elements());
            gather(receiving, in.receivedOfGrouped(), firstRows(expertRows, routing.expertRows()), stream);
        });
    }

    void combine(Routing routing, Buffer expertRows, Buffer weights, Buffer rows, @Nullable DeviceStream stream) {
        Outbound out = routing.outbound;
        Inbound in = routing.inbound;
        byteOrder.checkOperands(expertRows, 0, format.elements(routing.expertRows()));
        byteOrder.checkOperands(weights, 0, out.sentOfChoice().length);
        byteOrder.warn(rows);
        trip(routing, stream, () -> {
            Buffer returning = received.first(format.elements(routing.expertRows()));
            Buffer returned = sent.first(format.elements(out.rowOfSent().length));
            gather(firstRows(expertRows, routing.expertRows()), in.groupedOfReceived(), returning, stream);
            calls(stream).allToAll(returning, returned, in.elements(), out.elements());
            if (routing.rows() > 0) {
                kernels.combine(
                        returned,
                        place(out.sentOfChoice(), stream),
                        weights.slice(0, out.sentOfChoice().length),
                        firstRows(rows, routing.rows()),
                        format.hidden(),
                        routing.router.topK(),
                        stream);
            }
        });
    }

    private void trip(Routing routing, @Nullable DeviceStream stream, Runnable steps) {
        checkOpen();
        Runnable trip = () -> {
            begin(routing, stream);
            try {
                steps.run();
            } finally {
                end(stream);
            }
        };
        CompoundCall.run(trip, group::fail);
    }

    private void begin(Routing routing, @Nullable DeviceStream stream) {
        reserve(routing.outbound.sentOfChoice().length, routing.expertRows());
        DeviceEvent last = inFlight;
        if (last == null) {
            return;
        }
        if (stream != null) {
            stream.waitFor(last);
        } else {
            // The communicator's wait has a deadline, and after it only local work is left.
            group.synchronize();
            last.synchronize();
        }
        inFlight = null;
        last.close();
    }

    private void end(@Nullable DeviceStream stream) {
        if (stream != null) {
            inFlight = stream.record();
        }
    }

    private void gather(Buffer source, int[] order, Buffer destination, @Nullable DeviceStream stream) {
        if (order.length > 0) {
            kernels.gather(source, place(order, stream), destination, format.hidden(), stream);
        }
    }

    /** Returns the indices in memory that the kernels can read. */
    private Buffer place(int[] values, @Nullable DeviceStream stream) {
        Buffer onHost = Buffer.wrap(values);
        if (format.kind() == MemoryKind.HOST) {
            return onHost;
        }
        Buffer onDevice = indices.first(values.length);
        (stream == null ? device : stream).copy(onHost, onDevice);
        return onDevice;
    }

    private Buffer firstRows(Buffer buffer, int rows) {
        return buffer.slice(0, format.elements(rows));
    }

    private Operations calls(@Nullable DeviceStream stream) {
        return stream == null ? group : group.on(stream);
    }

    void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the expert exchange on " + group + " is closed");
        }
    }

    @Override
    public void close() {
        closed = true;
        sent.close();
        received.close();
        indices.close();
        if (inFlight != null) {
            inFlight.close();
            inFlight = null;
        }
    }
}

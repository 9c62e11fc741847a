package dev.muster.layout;

import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import org.jspecify.annotations.Nullable;

/**
 * Sends rows to their experts over the ep group and brings the results back, from {@link TokenLayouts#experts}.
 *
 * {@snippet :
 * Routing routing = experts.route(expertIds, counts.rows(Axis.MOE_TP, rank.worldRank()));
 * experts.dispatch(routing, rows, expertInput);
 * // Run each local expert on its rows.
 * experts.combine(routing, expertOutput, weights, partial);
 * }
 *
 * <p>The members hold consecutive experts, with the remainder on the lowest; some hold none if there are too few. The
 * rows are those of the {@link Axis#MOE_TP} layout. With moe tp above 1, the ranks that split an expert therefore get
 * the same rows for it, and what they combine are the partial sums that {@link TokenLayout#toAttention} takes.
 *
 * <p>All members make every call, also with no rows. Rows start at the beginning of a buffer, which may be longer than
 * they need. Calls have finished when they return, unless made through {@link #on}, and run in the order issued. One
 * thread at a time uses an exchange and its views. Its scratch memory grows to fit the largest batch so far, and goes
 * when it or the rank is closed.
 */
public final class ExpertExchange implements AutoCloseable {
    /** The id of a choice that goes to no expert, as for padding or a dropped token. */
    public static final int NO_EXPERT = -1;

    private final ExpertRouter router;
    private final ExpertTransport transport;
    private final RowFormat format;
    private final @Nullable DeviceStream stream;

    ExpertExchange(ExpertRouter router, ExpertTransport transport, RowFormat format, @Nullable DeviceStream stream) {
        this.router = router;
        this.transport = transport;
        this.format = format;
        this.stream = stream;
    }

    /** Returns the id of this rank's first expert. */
    public int firstExpert() {
        return router.firstExpert();
    }

    /** Returns how many experts this rank holds. */
    public int localExperts() {
        return router.localExperts();
    }

    /** Returns a view whose dispatches and combines are only enqueued on a stream. Closing it does nothing. */
    public ExpertExchange on(DeviceStream stream) {
        return new ExpertExchange(router, transport, format, format.check(stream));
    }

    /** Allocates now what batches of up to these sizes need, so that no step has to. No peer takes part. */
    public void reserve(int rows, int expertRows) {
        if (rows < 0 || expertRows < 0 || rows > Integer.MAX_VALUE / router.topK()) {
            throw new IllegalArgumentException("cannot reserve " + rows + " rows and " + expertRows + " expert rows");
        }
        transport.reserve(rows * router.topK(), expertRows);
    }

    /**
     * Tells the members how many rows to expect. The counts size the calls that follow, so this works on the host and
     * has finished when it returns, in a view too.
     *
     * @param expertIds the top k choices of the first row, then those of the second, and so on; it may be longer
     */
    public Routing route(int[] expertIds, int rows) {
        transport.checkOpen();
        return router.route(expertIds, rows);
    }

    /**
     * Gives each expert a copy of the rows that chose it.
     *
     * @param rows the {@link Routing#rows} that this rank routed
     * @param expertRows gets the {@link Routing#expertRows()} for this rank's experts, grouped by expert
     */
    public void dispatch(Routing routing, Buffer rows, Buffer expertRows) {
        check(routing, rows, routing.rows(), expertRows, routing.expertRows());
        transport.dispatch(routing, rows, expertRows, stream);
    }

    /**
     * Gives each row the weighted sum of what its experts made of it.
     *
     * @param expertRows the experts' results, in the order in which their rows were dispatched
     * @param weights one for each expert id that was routed, of any floating-point type, in the rows' kind of memory
     * @param rows gets the sums
     */
    public void combine(Routing routing, Buffer expertRows, Buffer weights, Buffer rows) {
        check(routing, expertRows, routing.expertRows(), rows, routing.rows());
        int choices = routing.rows() * router.topK();
        if (weights.kind() != format.kind() || !weights.type().isFloatingPoint() || weights.count() < choices) {
            throw new IllegalArgumentException(routing.rows() + " rows need " + choices + " floating-point weights in "
                    + format.kind() + " memory, but were given " + weights);
        }
        if (!weights.isOpen()) {
            throw new IllegalStateException("the weights, " + weights + ", are closed");
        }
        if (weights.overlaps(0, choices, rows, 0, format.elements(routing.rows()))) {
            throw new IllegalArgumentException("the weights and the destination overlap; use two buffers");
        }
        if (stream != null) {
            format.checkShared(weights);
        }
        transport.combine(routing, expertRows, weights, rows, stream);
    }

    private void check(Routing routing, Buffer source, int sourceRows, Buffer destination, int destinationRows) {
        if (!routing.router.equals(router)) {
            throw new IllegalArgumentException("the routing is from another exchange; use the one that made it");
        }
        format.checkMove(source, sourceRows, destination, destinationRows);
        if (stream != null) {
            format.checkShared(source);
            format.checkShared(destination);
        }
    }

    /** Gives up the scratch memory, once enqueued work is done with it. The communicators stay the rank's. */
    @Override
    public void close() {
        if (stream == null) {
            transport.close();
        }
    }
}

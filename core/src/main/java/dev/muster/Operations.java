package dev.muster;

import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Operation;
import dev.muster.internal.call.CallArguments;
import dev.muster.internal.call.Dispatcher;
import dev.muster.internal.call.Dispatcher.Permit;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.ReduceOp;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The calls on a group. Through a {@link Communicator} a call has finished when it returns; through a {@link
 * StreamCommunicator} it has only been enqueued.
 *
 * <p>All members make the same collective calls in the same order. Roots and peers are ranks within the group. Counts
 * and offsets are in elements, and may be zero. A form without offsets uses whole buffers; one with offsets works on
 * part of them without allocating. Blocks lie back to back in rank order.
 *
 * <p>Source and destination may overlap only in place, as NCCL defines it and each method says. A refused argument is
 * an {@link IllegalArgumentException} and fails nothing. A call that cannot complete throws {@link
 * CommunicationException} by its deadline, and so does every call after it. One thread uses a group at a time: a second
 * gets an {@link IllegalStateException}. Buffers and arrays stay the caller's.
 */
public abstract sealed class Operations permits Communicator, StreamCommunicator {
    final Dispatcher dispatcher;
    private final @Nullable DeviceStream stream;

    Operations(Dispatcher dispatcher, @Nullable DeviceStream stream) {
        this.dispatcher = dispatcher;
        this.stream = stream;
    }

    /** Returns this member's rank within the group. */
    public final int rank() {
        return dispatcher.group().rank();
    }

    /** Returns the number of members. */
    public final int size() {
        return dispatcher.group().size();
    }

    /** Returns the members' world ranks, in group order. */
    public final List<Integer> members() {
        return dispatcher.group().members();
    }

    /** Replaces the contents of every member's buffer with the reduction of them all. */
    public final void allReduce(Buffer buffer, ReduceOp op) {
        allReduce(buffer, 0, buffer, 0, buffer.count(), op);
    }

    /** Gives every member the reduction of all sources. In place, both buffers are the same. */
    public final void allReduce(Buffer source, Buffer destination, ReduceOp op) {
        checkWhole(destination, source.count());
        allReduce(source, 0, destination, 0, source.count(), op);
    }

    /** Gives every member the reduction of {@code count} elements of all sources. */
    public final void allReduce(
            Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count, ReduceOp op) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.ALL_REDUCE)
                    .typeOf(source)
                    .reduceOp(op)
                    .count(count)
                    .source(source, sourceOffset)
                    .destination(destination, destinationOffset);
            permit.submit(stream);
        }
    }

    /** Gives the root the reduction of all sources; elsewhere the destination is ignored. In place, both are one. */
    public final void reduce(Buffer source, @Nullable Buffer destination, ReduceOp op, int root) {
        checkWholeOn(root, destination, source.count());
        reduce(source, 0, destination, 0, source.count(), op, root);
    }

    /** Gives the root the reduction of {@code count} elements of all sources. */
    public final void reduce(
            Buffer source,
            long sourceOffset,
            @Nullable Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op,
            int root) {
        try (Permit permit = dispatcher.enter()) {
            CallArguments arguments = permit.describe(Operation.REDUCE)
                    .typeOf(source)
                    .reduceOp(op)
                    .root(root)
                    .count(count)
                    .source(source, sourceOffset);
            if (arguments.isRoot()) {
                arguments.destination(destination, destinationOffset);
            }
            permit.submit(stream);
        }
    }

    /** Gives every member the contents of the root's buffer, in place. */
    public final void broadcast(Buffer buffer, int root) {
        broadcast(buffer, 0, buffer, 0, buffer.count(), root);
    }

    /** Gives every member the root's source; elsewhere the source is ignored. In place, both buffers are the same. */
    public final void broadcast(@Nullable Buffer source, Buffer destination, int root) {
        checkWholeOn(root, source, destination.count());
        broadcast(source, 0, destination, 0, destination.count(), root);
    }

    /** Gives every member {@code count} elements of the root's source. */
    public final void broadcast(
            @Nullable Buffer source,
            long sourceOffset,
            Buffer destination,
            long destinationOffset,
            long count,
            int root) {
        try (Permit permit = dispatcher.enter()) {
            CallArguments arguments = permit.describe(Operation.BROADCAST)
                    .typeOf(destination)
                    .root(root)
                    .count(count)
                    .destination(destination, destinationOffset);
            if (arguments.isRoot()) {
                arguments.source(source, sourceOffset);
            }
            permit.submit(stream);
        }
    }

    /** Gives every member all sources. In place, the source is this member's block of the destination. */
    public final void allGather(Buffer source, Buffer destination) {
        checkWhole(destination, source.count() * size());
        allGather(source, 0, destination, 0, source.count());
    }

    /** Gives every member {@code count} elements from each source. */
    public final void allGather(
            Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.ALL_GATHER)
                    .typeOf(source)
                    .count(count)
                    .source(source, sourceOffset)
                    .destinationBlocks(destination, destinationOffset);
            permit.submit(stream);
        }
    }

    /** Gives every member the first {@code counts[r]} elements of each member r's source; buffers may be longer. */
    public final void allGather(Buffer source, Buffer destination, long[] counts) {
        allGather(source, 0, destination, 0, counts);
    }

    /** Gives every member {@code counts[r]} elements from each member r. All members give the same counts. */
    public final void allGather(
            Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long[] counts) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.ALL_GATHER)
                    .typeOf(source)
                    .destinationBlocks(destination, destinationOffset, counts)
                    .sourceOfOwnBlock(source, sourceOffset);
            permit.submit(stream);
        }
    }

    /** Gives member r the reduction of block r of all sources. In place, the destination is that block. */
    public final void reduceScatter(Buffer source, Buffer destination, ReduceOp op) {
        checkWhole(source, destination.count() * size());
        reduceScatter(source, 0, destination, 0, destination.count(), op);
    }

    /** Gives member r the reduction of block r of all sources, in which each block has {@code count} elements. */
    public final void reduceScatter(
            Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count, ReduceOp op) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.REDUCE_SCATTER)
                    .typeOf(source)
                    .reduceOp(op)
                    .count(count)
                    .sourceBlocks(source, sourceOffset)
                    .destination(destination, destinationOffset);
            permit.submit(stream);
        }
    }

    /** Gives member r the reduction of block r, of {@code counts[r]} elements; buffers may be longer. */
    public final void reduceScatter(Buffer source, Buffer destination, long[] counts, ReduceOp op) {
        reduceScatter(source, 0, destination, 0, counts, op);
    }

    /** Gives member r the reduction of block r, of {@code counts[r]} elements. All members give the same counts. */
    public final void reduceScatter(
            Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long[] counts, ReduceOp op) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.REDUCE_SCATTER)
                    .typeOf(source)
                    .reduceOp(op)
                    .sourceBlocks(source, sourceOffset, counts)
                    .destinationOfOwnBlock(destination, destinationOffset);
            permit.submit(stream);
        }
    }

    /** Gives member r block r of every source. It is never in place. */
    public final void allToAll(Buffer source, Buffer destination) {
        long count = source.count() / size();
        checkWhole(source, count * size());
        checkWhole(destination, count * size());
        allToAll(source, 0, destination, 0, count);
    }

    /** Gives member r block r of every source, in which each block has {@code count} elements. */
    public final void allToAll(
            Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.ALL_TO_ALL)
                    .typeOf(source)
                    .count(count)
                    .sourceBlocks(source, sourceOffset)
                    .destinationBlocks(destination, destinationOffset);
            permit.submit(stream);
        }
    }

    /** Sends member r {@code sendCounts[r]} elements and gets {@code receiveCounts[r]}; buffers may be longer. */
    public final void allToAll(Buffer source, Buffer destination, long[] sendCounts, long[] receiveCounts) {
        allToAll(source, 0, destination, 0, sendCounts, receiveCounts);
    }

    /** Sends member r {@code sendCounts[r]} elements, and gets {@code receiveCounts[r]}, which is what r sends it. */
    public final void allToAll(
            Buffer source,
            long sourceOffset,
            Buffer destination,
            long destinationOffset,
            long[] sendCounts,
            long[] receiveCounts) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.ALL_TO_ALL)
                    .typeOf(source)
                    .sourceBlocks(source, sourceOffset, sendCounts)
                    .destinationBlocks(destination, destinationOffset, receiveCounts);
            permit.submit(stream);
        }
    }

    /** Gives the root all sources; elsewhere the destination is ignored. In place as in all-gather. */
    public final void gather(Buffer source, @Nullable Buffer destination, int root) {
        checkWholeOn(root, destination, source.count() * size());
        gather(source, 0, destination, 0, source.count(), root);
    }

    /** Gives the root {@code count} elements from each source. */
    public final void gather(
            Buffer source,
            long sourceOffset,
            @Nullable Buffer destination,
            long destinationOffset,
            long count,
            int root) {
        try (Permit permit = dispatcher.enter()) {
            CallArguments arguments = permit.describe(Operation.GATHER)
                    .typeOf(source)
                    .root(root)
                    .count(count)
                    .source(source, sourceOffset);
            if (arguments.isRoot()) {
                arguments.destinationBlocks(destination, destinationOffset);
            }
            permit.submit(stream);
        }
    }

    /** Gives member r block r of the root's source; elsewhere the source is ignored. In place as in reduce-scatter. */
    public final void scatter(@Nullable Buffer source, Buffer destination, int root) {
        checkWholeOn(root, source, destination.count() * size());
        scatter(source, 0, destination, 0, destination.count(), root);
    }

    /** Gives member r block r of the root's source, in which each block has {@code count} elements. */
    public final void scatter(
            @Nullable Buffer source,
            long sourceOffset,
            Buffer destination,
            long destinationOffset,
            long count,
            int root) {
        try (Permit permit = dispatcher.enter()) {
            CallArguments arguments = permit.describe(Operation.SCATTER)
                    .typeOf(destination)
                    .root(root)
                    .count(count)
                    .destination(destination, destinationOffset);
            if (arguments.isRoot()) {
                arguments.sourceBlocks(source, sourceOffset);
            }
            permit.submit(stream);
        }
    }

    /** Completes on no member before all have made the call. */
    public final void barrier() {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.BARRIER);
            permit.submit(stream);
        }
    }

    /** Sends a buffer. It may wait for the matching receive, so members that trade data use {@link #exchange}. */
    public final void send(Buffer source, int peer) {
        send(source, 0, source.count(), peer);
    }

    /** Sends {@code count} elements. */
    public final void send(Buffer source, long offset, long count, int peer) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.EXCHANGE).send(source, offset, count, peer);
            permit.submit(stream);
        }
    }

    /** Fills a buffer from the peer's next send to this member, which has the same type and count. */
    public final void receive(Buffer destination, int peer) {
        receive(destination, 0, destination.count(), peer);
    }

    /** Receives {@code count} elements. */
    public final void receive(Buffer destination, long offset, long count, int peer) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.EXCHANGE).receive(destination, offset, count, peer);
            permit.submit(stream);
        }
    }

    /**
     * Runs sends and receives together; only their peers take part. No receive may overlap another transfer. The batch
     * may be changed as soon as this returns.
     */
    public final void exchange(Batch batch) {
        try (Permit permit = dispatcher.enter()) {
            permit.describe(Operation.EXCHANGE).batch(batch);
            permit.submit(stream);
        }
    }

    private void checkWholeOn(int root, @Nullable Buffer buffer, long needed) {
        if (rank() == root && buffer != null) {
            checkWhole(buffer, needed);
        }
    }

    private void checkWhole(Buffer buffer, long needed) {
        if (buffer.count() != needed) {
            throw new IllegalArgumentException("this call on " + size() + " ranks needs a buffer of " + needed
                    + " elements, but was given " + buffer + "; to use part of a buffer, give offsets and a count");
        }
    }
}

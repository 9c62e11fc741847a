package dev.muster.collective;

import java.util.List;

/**
 * One member's end of a group on one backend and one kind of memory. It only moves data: arguments are checked, and the
 * failed state is kept, before a call gets here. Only {@link #exchange} has to be written; any other operation that a
 * backend leaves alone is composed from it.
 *
 * <ul>
 *   <li>On host memory an operation has finished when it returns. On device memory it is enqueued on {@link
 *       Call#stream}, and Muster orders calls across streams and waits for them.
 *   <li>An operation that cannot complete throws {@link CommunicationException} by the call's deadline, naming the
 *       world ranks at fault if it can. From then on no peer writes this member's memory.
 *   <li>A group has at least two members, and a batch has no transfer to the member itself.
 *   <li>One thread at a time runs operations, though not always the same thread. {@link #abort} and {@link #check} may
 *       come from any thread at any time before {@link #close}.
 * </ul>
 */
public interface Collective extends AutoCloseable {
    /** Runs sends and receives together. They belong to {@code call}, which may be an operation being composed. */
    void exchange(Call call, Batch batch);

    /**
     * Begins a batch without waiting, if the backend can move data while the caller computes. The next call of {@link
     * #exchange} has the same batch, and completes it. {@link ForwardingCollective} does not pass this on, since its
     * subclass may change the batch.
     */
    default void start(Call call, Batch batch) {}

    /** Runs {@link Operation#ALL_REDUCE}. */
    default void allReduce(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#REDUCE}. */
    default void reduce(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#BROADCAST}. */
    default void broadcast(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#ALL_GATHER}. */
    default void allGather(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#REDUCE_SCATTER}. */
    default void reduceScatter(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#ALL_TO_ALL}. */
    default void allToAll(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#GATHER}. */
    default void gather(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#SCATTER}. */
    default void scatter(Call call) {
        call.composeOn(this);
    }

    /** Runs {@link Operation#BARRIER}. */
    default void barrier(Call call) {
        call.composeOn(this);
    }

    /** Lets peers map the call's source, on a backend where they must before they can read it in place. */
    default void register(Call call) {}

    /** Throws, without waiting, if an enqueued call or a peer is known to have failed. */
    default void check() {}

    /** Returns the world ranks that enqueued calls are waiting for, if the backend knows. A timeout names them. */
    default List<Integer> awaitedRanks() {
        return List.of();
    }

    /**
     * Describes the last calls that another member began, oldest first, if the backend can see them without that
     * member's help. Muster asks after {@link #abort}, for the members at fault, and shows them in the error.
     */
    default List<String> recentCalls(int member) {
        return List.of();
    }

    /**
     * Gives up on the group: ends this member's work in flight and, if the backend can, tells the peers why. Muster
     * calls it once, after any failure and before the failure reaches the program; no operation starts afterwards.
     */
    void abort(CommunicationException cause);

    /** Releases this member's end, in bounded time whatever the peers do. No operation is running or enqueued. */
    @Override
    void close();
}

package dev.muster;

import dev.muster.collective.CommunicationException;
import dev.muster.provider.MusterException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs commands on all ranks, in one order. Any thread of rank 0 submits them, and the other ranks sleep in between. A
 * command is bytes whose meaning is the engine's, and so are scheduling and batching.
 *
 * {@snippet :
 * Muster.join().run(rank -> {
 *     Engine engine = new Engine(rank);
 *     Driver.run(rank, 64, engine::generate, driver -> {
 *         CompletableFuture<String> answer = driver.submit("Once upon a time".getBytes(UTF_8));
 *         IO.println(answer.get());
 *     });
 * });
 * }
 *
 * @param <R> the type of a command's result
 */
public final class Driver<R extends @Nullable Object> {
    /** The first byte of a message to the workers. */
    private static final byte STOP = 0;

    private static final byte RUN = 1;

    private final Rank rank;
    private final Communicator group;
    private final int capacity;
    private final Handler<R> handler;

    /** The commands that have not started. It is also the lock of the two fields that follow. */
    private final Deque<Command> queue = new ArrayDeque<>();

    private boolean accepting = true;
    private @Nullable Throwable failure;

    /**
     * What a rank does for a command.
     *
     * @param <R> the type of the result
     */
    @FunctionalInterface
    public interface Handler<R extends @Nullable Object> {
        /**
         * Runs a command, with whatever collective calls it takes. Only the result of rank 0 is used. Throwing ends the
         * work of all ranks, since they may be in the middle of their calls; so a bad request is best refused before it is
         * submitted, or answered with a result that says so.
         */
        R handle(byte[] command) throws Exception;
    }

    private Driver(Rank rank, Communicator group, int capacity, Handler<R> handler) {
        this.rank = rank;
        this.group = group;
        this.capacity = capacity;
        this.handler = handler;
    }

    /**
     * Takes part in running commands; all ranks call it. Rank 0 runs {@code frontEnd}, while a thread of its own handles the
     * commands. The others handle them on the calling thread. It returns on all ranks when the front end has returned and
     * the commands that it submitted have run.
     *
     * <p>If the front end or a handler throws, that rank is {@linkplain Rank#abort aborted}, and the others learn why.
     *
     * @param capacity how many commands may wait to start
     * @throws RankFailedException if this rank's handler throws
     * @throws CommunicationException if another rank fails
     */
    public static <R extends @Nullable Object, E extends Exception> void run(
            Rank rank, int capacity, Handler<R> handler, CheckedConsumer<Driver<R>, E> frontEnd) throws E {
        if (capacity < 1) {
            throw new IllegalArgumentException("the capacity must be at least 1, but is " + capacity);
        }
        try (Communicator group = rank.group(
                "driver", IntStream.range(0, rank.worldSize()).boxed().toList())) {
            Driver<R> driver = new Driver<>(rank, group, capacity, handler);
            if (rank.worldRank() == 0) {
                driver.lead(frontEnd);
            } else {
                driver.follow();
            }
        }
    }

    /**
     * Queues a command, and returns its result on rank 0. The future completes once all ranks have run the command, on the
     * driver's thread. Cancelling it succeeds only if the command has not started, and then no rank sees the command.
     *
     * @throws RejectedExecutionException if the queue is full, or the driver has ended
     */
    public CompletableFuture<R> submit(byte[] command) {
        Command queued = new Command(command);
        synchronized (queue) {
            if (!accepting) {
                throw new RejectedExecutionException(
                        failure == null ? "the driver has ended" : "the driver has failed: " + failure, failure);
            }
            if (queue.size() == capacity) {
                throw new RejectedExecutionException(capacity + " commands are waiting already; try again later");
            }
            queue.add(queued);
            queue.notifyAll();
        }
        return queued;
    }

    private <E extends Exception> void lead(CheckedConsumer<Driver<R>, E> frontEnd) throws E {
        Thread thread = Thread.ofPlatform().name("muster-driver").daemon().start(this::runCommands);
        try {
            frontEnd.accept(this);
            synchronized (queue) {
                accepting = false;
                queue.notifyAll();
            }
        } catch (Throwable e) {
            fail(e);
            throw e;
        } finally {
            awaitEnd(thread);
        }
        synchronized (queue) {
            if (failure != null) {
                throw reportable(failure);
            }
        }
    }

    /** The handler may be using the engine's memory, so even an interrupted thread waits; it only ends the commands. */
    private void awaitEnd(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
                fail(e);
                thread.interrupt();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void runCommands() {
        Command command = null;
        try {
            while ((command = next()) != null) {
                group.broadcastMessage(command.message);
                command.complete(handle(command.message));
            }
            if (!hasFailed()) {
                group.broadcastMessage(new byte[] {STOP});
            }
        } catch (Throwable e) {
            Throwable first = fail(e);
            if (command != null) {
                command.completeExceptionally(first);
            }
        }
    }

    private boolean hasFailed() {
        synchronized (queue) {
            return failure != null;
        }
    }

    private @Nullable Command next() throws InterruptedException {
        synchronized (queue) {
            while (accepting && queue.isEmpty()) {
                queue.wait();
            }
            return queue.poll();
        }
    }

    private void follow() {
        try {
            for (byte[] message = receive(); message[0] == RUN; message = receive()) {
                var _ = handle(message);
            }
        } catch (Throwable e) {
            throw reportable(fail(e));
        }
    }

    private byte[] receive() {
        return group.receiveMessage(0)
                .orElseThrow(() -> new CommunicationException(
                        CommunicationException.Reason.PEER_CLOSED,
                        List.of(0),
                        "rank 0 closed before its driver had ended"));
    }

    /** The barrier makes a worker's failure that of the command which caused it, and not of the next. */
    private R handle(byte[] message) throws Exception {
        R result = handler.handle(Arrays.copyOfRange(message, 1, message.length));
        group.barrier();
        return result;
    }

    /** Tells the other ranks and the waiting commands of a failure, and returns the first that there was. */
    private Throwable fail(Throwable cause) {
        List<Command> waiting;
        Throwable first;
        synchronized (queue) {
            first = failure == null ? cause : failure;
            failure = first;
            accepting = false;
            waiting = List.copyOf(queue);
            queue.clear();
            queue.notifyAll();
        }
        rank.abort(first);
        waiting.forEach(command -> command.completeExceptionally(first));
        return first;
    }

    private MusterException reportable(Throwable cause) {
        return cause instanceof CommunicationException known ? known : new RankFailedException(rank.worldRank(), cause);
    }

    private final class Command extends CompletableFuture<R> {
        final byte[] message;

        Command(byte[] command) {
            message = ByteBuffer.allocate(1 + command.length)
                    .put(RUN)
                    .put(command)
                    .array();
        }

        @Override
        public boolean cancel(boolean mayInterruptIfRunning) {
            boolean removed;
            synchronized (queue) {
                removed = queue.remove(this);
            }
            return removed ? super.cancel(mayInterruptIfRunning) : isCancelled();
        }
    }
}

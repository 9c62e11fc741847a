package dev.muster.internal.call;

import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.internal.algorithm.AlgorithmRunner;
import dev.muster.internal.memory.ArenaInterrupts;
import dev.muster.internal.memory.ByteOrderCheck;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A communicator's backend and its failed state: every failure passes through here, and the first one stays. */
final class Endpoint {
    private static final int MOST_PEERS_SHOWN = 4;

    private final GroupInfo group;
    private final Collective collective;
    private final AlgorithmRunner algorithms;
    private final @Nullable Tracer tracer;
    private final CallLog log;
    private final ByteOrderCheck byteOrder = new ByteOrderCheck();

    /** Made in advance, for a failure that leaves no heap or stack to describe it with. */
    private final CommunicationException outOfMemory;

    /** Keeps {@code abort}, {@code check} and {@code close}, which any thread may ask for, apart in the backend. */
    private final Object lifecycle = new Object();

    private volatile @Nullable CommunicationException failure;

    /** Written before {@code failure}, which publishes it. */
    private String callsOfPeers = "";

    private boolean closed;

    /** The algorithm of the last call, if {@code algorithmIsNamed}; a backend's own operation need not give a name. */
    private String algorithm = "";

    private boolean algorithmIsNamed;

    Endpoint(FormedGroup formed, @Nullable Tracer tracer) {
        group = formed.info();
        collective = formed.collective();
        algorithms = formed.algorithms();
        log = formed.log();
        this.tracer = tracer;
        outOfMemory = ownFault(Reason.BACKEND, "ran out of heap or stack during a call");
    }

    GroupInfo group() {
        return group;
    }

    boolean hasTwoLevels() {
        return algorithms.hasTwoLevels();
    }

    void compose(CallRecord call, Collective transport) {
        setAlgorithm(algorithms.run(call, transport));
    }

    @SuppressWarnings("ReferenceEquality") // Only to skip the collector's barrier when nothing changes.
    void setAlgorithm(String name) {
        algorithmIsNamed = true;
        if (algorithm != name) {
            algorithm = name;
        }
    }

    String lastAlgorithm() {
        return algorithmIsNamed ? algorithm : group.backend();
    }

    ByteOrderCheck byteOrder() {
        return byteOrder;
    }

    /** Gives a call to the backend. Whatever escapes from it fails the communicator, since peers are mid-call. */
    void execute(CallRecord call) {
        throwIfFailed();
        algorithmIsNamed = false;
        log.add(call.sequence(), call.arguments().logHeader(), call.arguments().logCount());
        call.beginSpan();
        try {
            dispatch(call);
        } catch (Exception | InternalError e) {
            // The JVM reports a fault in mapped memory as an InternalError.
            CommunicationException thrown = fail(e);
            if (!(e instanceof CommunicationException typed) || typed.reason() == Reason.BACKEND) {
                call.arguments().forEachBuffer(ArenaInterrupts::clearIfClosed);
            }
            call.endSpan(thrown);
            throw thrown;
        } catch (Error e) {
            call.endSpan(abort(e));
            throw e;
        }
    }

    boolean isTraced() {
        return tracer != null;
    }

    void trace(CallRecord call) {
        call.endSpan(null);
        if (tracer != null) {
            tracer.completed(call.operation(), call.arguments().bytes(), call.elapsedNanos());
        }
    }

    private void dispatch(CallRecord call) {
        switch (call.operation()) {
            case ALL_REDUCE -> collective.allReduce(call);
            case REDUCE -> collective.reduce(call);
            case BROADCAST -> collective.broadcast(call);
            case ALL_GATHER -> collective.allGather(call);
            case REDUCE_SCATTER -> collective.reduceScatter(call);
            case ALL_TO_ALL -> collective.allToAll(call);
            case GATHER -> collective.gather(call);
            case SCATTER -> collective.scatter(call);
            case BARRIER -> collective.barrier(call);
            case REGISTER -> collective.register(call);
            case EXCHANGE -> exchange(call);
        }
    }

    private void exchange(CallRecord call) {
        CheckedBatch transfers = call.arguments().transfers();
        transfers.copyOwn(call.local());
        if (transfers.remote().size() > 0) {
            collective.exchange(call, transfers.remote());
        }
    }

    /** Throws if the communicator has failed or the backend knows that it is about to. */
    void check() {
        synchronized (lifecycle) {
            throwIfFailed();
            try {
                if (!closed) {
                    collective.check();
                }
            } catch (RuntimeException | InternalError e) {
                throw fail(e);
            } catch (Error e) {
                abort(e);
                throw e;
            }
        }
    }

    List<Integer> awaitedRanks() {
        return collective.awaitedRanks();
    }

    void throwIfFailed() {
        CommunicationException known = failure;
        if (known != null) {
            throw report(known);
        }
    }

    void checkAborted() {
        throwIfFailed();
        if (Thread.currentThread().isInterrupted()) {
            throw fail(ownFault(Reason.INTERRUPTED, "was interrupted"));
        }
    }

    /** Fails the communicator, and returns what to throw. */
    CommunicationException fail(Throwable cause) {
        return report(abort(cause));
    }

    /**
     * Fails the communicator and returns its first failure. The backend has told the peers before any thread can see
     * the failure, so no program takes its buffers back while a peer may still trust what it reads from them.
     */
    CommunicationException abort(Throwable thrown) {
        synchronized (lifecycle) {
            CommunicationException first = failure;
            if (first != null) {
                return first;
            }
            CommunicationException cause = asFailure(thrown);
            try {
                if (!closed) {
                    collective.abort(cause);
                    callsOfPeers = describeCallsOf(cause.ranks());
                }
            } catch (RuntimeException | Error e) {
                if (!e.equals(cause)) {
                    cause.addSuppressed(e);
                }
            } finally {
                failure = cause;
            }
            return cause;
        }
    }

    private String describeCallsOf(List<Integer> blamed) {
        return blamed.stream()
                .filter(rank -> rank != group.worldRank() && group.members().contains(rank))
                .limit(MOST_PEERS_SHOWN)
                .map(rank -> CallLog.line(rank, callsOf(group.members().indexOf(rank))))
                .collect(Collectors.joining());
    }

    private List<String> callsOf(int member) {
        List<String> logged = log.callsOf(member);
        return logged.isEmpty() ? collective.recentCalls(member) : logged;
    }

    /** Describes a failure that started on this member, in words that peers can repeat. */
    CommunicationException ownFault(Reason reason, String predicate) {
        return new CommunicationException(reason, List.of(group.worldRank()), self() + predicate);
    }

    private CommunicationException asFailure(Throwable cause) {
        if (cause instanceof CommunicationException typed) {
            return typed;
        }
        try {
            return new CommunicationException(
                    Reason.BACKEND, List.of(group.worldRank()), self() + "failed: " + cause, cause);
        } catch (VirtualMachineError | LinkageError e) {
            return outOfMemory;
        }
    }

    private String self() {
        return "rank " + group.worldRank() + " ";
    }

    /** Each throw gets an exception of its own, with the stack of the thread that it reaches. */
    private CommunicationException report(CommunicationException cause) {
        String message =
                group + ": " + cause.getMessage() + CallLog.line(group.worldRank(), log.ownCalls()) + callsOfPeers;
        return new CommunicationException(cause.reason(), cause.ranks(), message, cause.getCause());
    }

    void close() {
        synchronized (lifecycle) {
            closed = true;
            try (algorithms) {
                collective.close();
            } catch (RuntimeException e) {
                System.getLogger("dev.muster").log(Level.WARNING, "Closing " + group + " failed", e);
            }
        }
    }
}

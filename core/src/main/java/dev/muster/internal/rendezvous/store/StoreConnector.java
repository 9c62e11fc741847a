package dev.muster.internal.rendezvous.store;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.internal.rendezvous.store.StoreSecret.Side;
import dev.muster.provider.MusterException;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Gets one rank a connection to the store, waiting for the store to appear; or on rank 0, starting it. */
final class StoreConnector {
    /** An address that swallows packets must not keep the others of its name from being tried. */
    private static final Duration ATTEMPT = Duration.ofSeconds(10);

    /** A store that is just retiring frees its port within this time. Anything else that has the port will keep it. */
    private static final Duration HANDOVER = Duration.ofSeconds(2);

    private static final long SHORTEST_PAUSE_NANOS = 2_000_000;
    private static final long LONGEST_PAUSE_NANOS = 250_000_000;

    private final StoreAddress place;
    private final Role role;
    private final RankContext rank;
    private final StoreSecret secret;

    /** What a rank is to the store. */
    enum Role {
        /** A client of the store of torchrun's agent, which knows only PyTorch's part of the protocol. */
        AGENT_CLIENT,
        CLIENT,
        HOST
    }

    StoreConnector(String host, int port, Role role, RankContext rank) {
        place = new StoreAddress(host, port, rank);
        this.role = role;
        this.rank = rank;
        secret = new StoreSecret(rank.settings().get(Setting.SECRET).orElse(""));
    }

    Role role() {
        return role;
    }

    StoreConnection dial(Deadline deadline) {
        Deadline handover = null;
        IOException last = null;
        long start = System.nanoTime();
        do {
            try {
                return role == Role.HOST ? host(deadline) : callAny(deadline);
            } catch (IOException e) {
                if (role == Role.HOST && e instanceof BindException && handover == null) {
                    handover = deadline.atMost(HANDOVER);
                }
                // An attempt that the deadline cut short says less than the one before it.
                last = last == null || !deadline.isOver() ? e : last;
            }
            long pause = Math.clamp((System.nanoTime() - start) / 4, SHORTEST_PAUSE_NANOS, LONGEST_PAUSE_NANOS);
            LockSupport.parkNanos(Math.min(pause, deadline.nanosLeft()));
            if (last instanceof BindException && handover != null && handover.isOver()) {
                throw cannotListen(last);
            }
        } while (!Thread.currentThread().isInterrupted() && !deadline.isOver());
        throw unreachable(last);
    }

    private StoreConnection callAny(Deadline deadline) throws IOException {
        List<IOException> failures = new ArrayList<>();
        for (InetSocketAddress address : place.resolve(deadline)) {
            try {
                return call(address, deadline.atMost(ATTEMPT));
            } catch (IOException e) {
                failures.add(e);
            }
        }
        throw failures.getFirst();
    }

    private StoreConnection host(Deadline deadline) throws IOException {
        InetSocketAddress address = place.own(deadline);
        Deadline limit = deadline.atMost(ATTEMPT);
        TcpStoreServer server;
        try {
            server = TcpStoreServer.start(place.toListenOn(address), secret, rank.worldSize(), rank.timeout());
        } catch (BindException inUse) {
            try {
                return call(address, limit);
            } catch (IOException e) {
                inUse.addSuppressed(e);
                throw inUse;
            }
        }
        try {
            return call(address, limit);
        } catch (IOException | RuntimeException | Error e) {
            server.abandon();
            throw e;
        }
    }

    private StoreConnection call(InetSocketAddress address, Deadline limit) throws IOException {
        StoreConnection connection = StoreConnection.open(address, limit);
        try {
            connection.send(new StoreMessage().code(StoreProtocol.VALIDATE).int32(StoreProtocol.MAGIC));
            if (role != Role.AGENT_CLIENT) {
                introduce(connection);
            }
            return connection;
        } catch (IOException | RuntimeException | Error e) {
            connection.close();
            throw e;
        }
    }

    private void introduce(StoreConnection connection) throws IOException {
        byte[] own = secret.nonce();
        connection.send(new StoreMessage().code(StoreProtocol.CHALLENGE).blob(own));
        byte[] other = connection.blob(StoreSecret.NONCE_BYTES);
        connection.send(new StoreMessage()
                .code(StoreProtocol.PROVE)
                .blob(secret.proof(Side.CLIENT, own, other))
                .text(role == Role.HOST ? TcpStoreServer.thisProcess() : ""));
        byte verdict = connection.code();
        if (verdict == StoreProtocol.YES
                && secret.isProved(connection.blob(StoreSecret.NONCE_BYTES), Side.SERVER, own, other)) {
            return;
        }
        if (role == Role.HOST) {
            throw cannotListen(new ProtocolException("the store of another job, or of another rank 0, is there"));
        }
        throw new CommunicationException(
                Reason.MISMATCH,
                List.of(rank.worldRank()),
                "rank " + rank.worldRank() + " and " + this + " have different secrets; give all ranks the same "
                        + Setting.SECRET + ", and each job its own " + StoreRendezvousProvider.PORT);
    }

    /** The JDK has one exception for a port that is in use and for one that is forbidden, and only its text tells which. */
    private MusterException cannotListen(IOException cause) {
        return new MusterException(
                "rank 0 cannot listen on " + place + " (" + cause.getMessage() + "); if the port is taken or reserved,"
                        + " give the job a free " + StoreRendezvousProvider.PORT,
                cause);
    }

    private CommunicationException unreachable(IOException cause) {
        String outcome = " within " + rank.timeout().toMillis() / 1000.0 + " s (" + cause + ")";
        return failure(
                Reason.TIMEOUT,
                role == Role.HOST
                        ? "could not start its store at " + place + outcome
                        : "could not reach " + this + outcome + "; check that it has started, and that "
                                + StoreRendezvousProvider.ADDRESS + " means the same address on all hosts",
                cause);
    }

    /** Describes the end of a connection that this rank cannot do without. */
    CommunicationException lost(IOException cause) {
        return failure(
                cause instanceof SocketTimeoutException ? Reason.TIMEOUT : Reason.PEER_DIED,
                (cause instanceof SocketTimeoutException ? "waited in vain for " : "lost ") + this + " ("
                        + cause.getMessage() + "); close and join again",
                cause);
    }

    private CommunicationException failure(Reason reason, String predicate, IOException cause) {
        String self = "rank " + rank.worldRank() + " ";
        if (Thread.currentThread().isInterrupted()) {
            return new CommunicationException(
                    Reason.INTERRUPTED, List.of(rank.worldRank()), self + "was interrupted waiting for " + this, cause);
        }
        return new CommunicationException(
                reason, role == Role.AGENT_CLIENT ? List.of() : List.of(0), self + predicate, cause);
    }

    @Override
    public String toString() {
        return (role == Role.AGENT_CLIENT ? "torchrun's" : "rank 0's") + " store at " + place;
    }
}

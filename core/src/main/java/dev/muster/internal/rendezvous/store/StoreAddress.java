package dev.muster.internal.rendezvous.store;

import static dev.muster.internal.rendezvous.store.StoreRendezvousProvider.ADDRESS;

import dev.muster.internal.join.LauncherEnvironment;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Where the store is: the addresses that {@code MASTER_ADDR} stands for, and the one on which rank 0 listens. */
final class StoreAddress {
    private final String host;
    private final int port;
    private final RankContext rank;
    private final Optional<InetAddress> literal;
    private String lastWarning = "";

    StoreAddress(String host, int port, RankContext rank) {
        this.host = host;
        this.port = port;
        this.rank = rank;
        literal = literal(host);
    }

    private static Optional<InetAddress> literal(String host) {
        try {
            return Optional.of(InetAddress.ofLiteral(host));
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }

    /** Returns the addresses to call. The system's resolver takes no deadline, so a name is looked up on a thread. */
    List<InetSocketAddress> resolve(Deadline deadline) throws IOException {
        if (literal.isPresent()) {
            return List.of(new InetSocketAddress(literal.get(), port));
        }
        FutureTask<List<InetAddress>> lookup = new FutureTask<>(() -> List.of(InetAddress.getAllByName(host)));
        Thread.ofPlatform().name("muster-resolver").daemon().start(lookup);
        try {
            return lookup.get(deadline.nanosLeft(), TimeUnit.NANOSECONDS).stream()
                    .map(address -> new InetSocketAddress(address, port))
                    .toList();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        } catch (TimeoutException _) {
            throw new SocketTimeoutException("the resolver did not answer for " + host);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        }
    }

    /**
     * Returns the address that is this host's own. A name may come to have one later, as that of a pod does, so its lack
     * is an {@link IOException}; for a number it is a mistake, as it is in a process that only inherited its rank.
     */
    InetSocketAddress own(Deadline deadline) throws IOException {
        try {
            return findOwn(resolve(deadline));
        } catch (UnknownHostException e) {
            warn("Rank 0 cannot listen on " + this + " yet (" + e.getMessage() + "), and tries until its deadline");
            throw e;
        }
    }

    private InetSocketAddress findOwn(List<InetSocketAddress> candidates) throws IOException {
        for (InetSocketAddress candidate : candidates) {
            InetAddress address = candidate.getAddress();
            if (address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null) {
                return candidate;
            }
        }
        String rule = "on rank 0 it must be one address of that rank's host, where it will listen";
        if (literal.isPresent() || LauncherEnvironment.denyRankZero(rank.settings(), rank.worldSize())) {
            throw new IllegalArgumentException(ADDRESS + " is '" + host + "', but " + rule);
        }
        List<String> found = candidates.stream()
                .map(candidate -> candidate.getAddress().getHostAddress())
                .toList();
        throw new UnknownHostException(ADDRESS + " resolves to " + found + ", but " + rule);
    }

    /**
     * Returns where to listen so that the other ranks reach an own address. Debian resolves a host's name to 127.0.1.1 on
     * that host alone, and rank 0 cannot know which address the others get. It then listens on all, but only if a secret
     * keeps strangers out.
     */
    InetSocketAddress toListenOn(InetSocketAddress own) {
        boolean meantLoopback = literal.isPresent() || host.matches("(?i)(.*[.-])?localhost\\d?(\\..*)?");
        if (!own.getAddress().isLoopbackAddress()
                || meantLoopback
                || LauncherEnvironment.isOnOneHost(rank.settings(), rank.worldSize())) {
            return own;
        }
        if (rank.settings().get(Setting.SECRET).isPresent()) {
            return new InetSocketAddress(port);
        }
        warn(ADDRESS + " is '" + host + "', which rank 0's host resolves to "
                + own.getAddress().getHostAddress() + ", so no rank on another host can reach the store. Give "
                + ADDRESS
                + " as a number, or set " + Setting.SECRET + " to have rank 0 listen on all its addresses");
        return own;
    }

    private void warn(String message) {
        if (!message.equals(lastWarning)) {
            lastWarning = message;
            System.getLogger("dev.muster").log(Level.WARNING, message);
        }
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}

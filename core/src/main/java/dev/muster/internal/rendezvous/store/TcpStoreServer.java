package dev.muster.internal.rendezvous.store;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import jdk.net.ExtendedSocketOptions;

/**
 * The store that rank 0 hosts, on a thread of its own. Rank 0 uses it as any other client does.
 *
 * <p>Its <em>hosts</em> are the ranks 0 of this process's worlds. When the last has left, the server <em>retires</em>:
 * it gives up the port, so that the next join can host anew, and drops the clients that have written nothing, which
 * then look for that next store. It goes on serving the rest, who may have groups to form, and ends with the last of
 * them. Should the JVM want to exit before, it is kept waiting, for one timeout at most, and not for
 * clients whose hosts no longer answer.
 */
final class TcpStoreServer {
    /** The unidentified connections that are kept beyond the job's own; then the oldest makes room. */
    private static final int MOST_UNIDENTIFIED = 128;

    private static final long PAUSE_AFTER_ERROR_NANOS = 10_000_000;

    /** While the JVM's exit waits, a client's host is given up after this many keep-alive probes, one a second. */
    private static final int PROBES_AT_EXIT = 5;

    private final KeyValueTable table = new KeyValueTable();
    private final Set<StoreSession> sessions = new HashSet<>();
    private final Set<StoreSession> hosts = new HashSet<>();
    private final SequencedSet<StoreSession> unidentified = new LinkedHashSet<>();
    private final StoreSecret secret;
    private final int capacity;
    private final Duration timeout;
    private final ServerSocketChannel port;
    private final Selector selector;
    private final Thread thread;
    private final Thread exitDelay;
    private volatile boolean abandoned;
    private volatile boolean exiting;
    private boolean warned;

    private TcpStoreServer(InetSocketAddress address, StoreSecret secret, int worldSize, Duration timeout)
            throws IOException {
        this.secret = secret;
        this.timeout = timeout;
        capacity = MOST_UNIDENTIFIED + worldSize;
        boolean v4 = address.getAddress() instanceof Inet4Address;
        port = ServerSocketChannel.open(v4 ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6);
        try {
            port.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(address, capacity);
            selector = Selector.open();
        } catch (IOException e) {
            port.close();
            throw e;
        }
        port.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
        thread = Thread.ofPlatform().name("muster-store").daemon().unstarted(this::run);
        exitDelay = Thread.ofPlatform().name("muster-store-exit").daemon().unstarted(this::awaitEnd);
    }

    static TcpStoreServer start(InetSocketAddress address, StoreSecret secret, int worldSize, Duration timeout)
            throws IOException {
        TcpStoreServer server = new TcpStoreServer(address, secret, worldSize, timeout);
        server.thread.start();
        return server;
    }

    /** Names this process among all that can reach the port; two containers may well have equal ids. */
    static String thisProcess() {
        ProcessHandle self = ProcessHandle.current();
        return self.pid() + " " + self.info().startInstant().orElse(Instant.EPOCH);
    }

    /** Tells the server that the rank which started it will not come. */
    void abandon() {
        abandoned = true;
        selector.wakeup();
    }

    private void run() {
        try (selector;
                port) {
            while (port.isOpen() || !sessions.isEmpty()) {
                selector.select();
                for (SelectionKey key : List.copyOf(selector.selectedKeys())) {
                    serve(key);
                }
                selector.selectedKeys().clear();
                if (abandoned) {
                    retireIfUnhosted();
                }
                if (exiting) {
                    exiting = false;
                    selector.keys().forEach(TcpStoreServer::probe);
                }
            }
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.WARNING, "The store has stopped", e);
        } finally {
            List.copyOf(sessions).forEach(this::drop);
            changeHooks(() -> Runtime.getRuntime().removeShutdownHook(exitDelay));
        }
    }

    private void serve(SelectionKey key) throws IOException {
        if (key.isValid() && key.attachment() instanceof StoreSession session) {
            try {
                session.serve();
            } catch (IOException e) {
                System.getLogger("dev.muster").log(Level.TRACE, "A connection to the store ends", e);
                drop(session);
                release(session);
            }
        } else if (key.isValid()) {
            accept();
        }
    }

    private void accept() {
        try {
            SocketChannel channel = port.accept();
            if (channel != null) {
                SelectionKey key = channel.configureBlocking(false).register(selector, SelectionKey.OP_READ);
                StoreSession session = new StoreSession(this, table, secret, key);
                key.attach(session);
                sessions.add(session);
                unidentified.add(session);
                channel.setOption(StandardSocketOptions.TCP_NODELAY, true)
                        .setOption(StandardSocketOptions.SO_KEEPALIVE, true);
            }
        } catch (IOException e) {
            // Most likely there are no descriptors left, and the port stays ready until there are.
            System.getLogger("dev.muster")
                    .log(warned ? Level.DEBUG : Level.WARNING, "Rank 0's store cannot accept a connection: " + e);
            warned = true;
            LockSupport.parkNanos(PAUSE_AFTER_ERROR_NANOS);
        }
        if (unidentified.size() > capacity) {
            drop(unidentified.getFirst());
        }
    }

    /** Admits a client that has proved itself, unless it wants to host from another process. */
    boolean admit(StoreSession session, String hostProcess) {
        if (hostProcess.equals(thisProcess())) {
            hosts.add(session);
        } else if (!hostProcess.isEmpty()) {
            return false;
        }
        recognise(session);
        return true;
    }

    /** Notes that a client is no stray connection. */
    void recognise(StoreSession session) {
        unidentified.remove(session);
    }

    /** Notes that a client is not, or no longer, a host. */
    void release(StoreSession session) throws IOException {
        if (hosts.remove(session)) {
            retireIfUnhosted();
        }
    }

    private void retireIfUnhosted() throws IOException {
        if (hosts.isEmpty() && port.isOpen()) {
            port.close();
            // A channel is really closed only by its selector's next round.
            selector.selectNow();
            sessions.stream().filter(session -> !session.hasWritten()).toList().forEach(this::drop);
            changeHooks(() -> Runtime.getRuntime().addShutdownHook(exitDelay));
        }
    }

    private void drop(StoreSession session) {
        sessions.remove(session);
        unidentified.remove(session);
        try {
            session.close();
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Cannot close a connection to the store", e);
        }
    }

    /** Has the kernel end a connection over a cut link soon. A client that is only paused still answers the probes. */
    private static void probe(SelectionKey key) {
        try {
            if (key.channel() instanceof SocketChannel channel
                    && channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
                channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, PROBES_AT_EXIT)
                        .setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, 1)
                        .setOption(ExtendedSocketOptions.TCP_KEEPIDLE, 1);
            }
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Cannot probe a connection to the store", e);
        }
    }

    private void awaitEnd() {
        exiting = true;
        selector.wakeup();
        try {
            var _ = thread.join(timeout);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private static void changeHooks(Runnable change) {
        try {
            change.run();
        } catch (IllegalStateException _) {
            // The JVM is already on its way out.
        }
    }
}

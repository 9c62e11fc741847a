package dev.muster.it.net;

import static dev.muster.it.net.Loopback.assertFails;
import static dev.muster.it.net.Loopback.assertWorks;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the conformance suite leaves out of {@code tcp}: when it is chosen, its listener, and its manners. */
class TcpTest {
    private static final String SECRET = "correct horse battery staple";
    private static final int GREETING_BYTES = 40;

    /** Gets the port on which member 0 listens, before member 1 calls it, and returns the port to call. */
    private interface Detour {
        int take(int port) throws Exception;
    }

    /** The {@code tcp} backend, stopped on member 1 when it learns where member 0 listens. */
    private record Watched(CollectiveProvider tcp, Detour detour) implements CollectiveProvider {
        @Override
        public String name() {
            return "watched";
        }

        @Override
        public MemoryKind kind() {
            return tcp.kind();
        }

        @Override
        public Capabilities capabilities() {
            return tcp.capabilities();
        }

        @Override
        public Collective open(GroupContext group) {
            Class<?>[] types = {GroupContext.class};
            return tcp.open((GroupContext) Proxy.newProxyInstance(types[0].getClassLoader(), types, (_, method, in) -> {
                try {
                    return method.getName().equals("share") && group.rank() == 1
                            ? divert(group.share((byte[]) in[0]))
                            : method.invoke(group, in);
                } catch (InvocationTargetException e) {
                    throw e.getCause();
                }
            }));
        }

        private List<byte[]> divert(List<byte[]> shared) throws Exception {
            String[] words = new String(shared.getFirst(), ISO_8859_1).split(" ", -1);
            assertThat(words).noneMatch(word -> word.contains("horse"));
            if (words.length < 3 || !words[1].equals(Loopback.HOST)) {
                return shared;
            }
            words[2] = "" + detour.take(Integer.parseInt(words[2]));
            return List.of(String.join(" ", words).getBytes(ISO_8859_1), shared.getLast());
        }
    }

    private static Simulation world(int size, IntFunction<JoinOptions.Builder> options) {
        return Simulation.of(size)
                .with(rank -> options.apply(rank).timeout(Duration.ofMinutes(1)).build());
    }

    private static JoinOptions.Builder tcp() {
        return JoinOptions.builder().backend("tcp");
    }

    private static Simulation watchedPair(Detour detour) {
        return world(
                2,
                _ -> JoinOptions.builder()
                        .backend(new Watched(Loopback.tcp(), detour))
                        .set(Setting.SECRET, SECRET));
    }

    private static void assertNoGroup(Simulation world, String... words) {
        world.run(rank -> assertThatExceptionOfType(UnavailableException.class)
                .isThrownBy(rank::world)
                .withMessageContainingAll(words));
    }

    /** Two directories of memory stand for two hosts. */
    @Test
    void itServesOnlyTheGroupsThatSharedMemoryCannot(@TempDir Path root) throws Exception {
        List<Path> hosts = List.of(Files.createDirectory(root.resolve("a")), Files.createDirectory(root.resolve("b")));
        IntFunction<JoinOptions.Builder> options =
                rank -> JoinOptions.builder().set(Setting.SHARED_MEMORY_DIRECTORY, hosts.get(rank / 2));
        world(4, options).run(rank -> {
            Communicator host = rank.group("host", rank.worldRank() < 2 ? List.of(0, 1) : List.of(2, 3));
            assertThat(List.of(host.backend(), rank.world().backend())).containsExactly("cpu", "tcp");
            assertWorks(host);
            assertWorks(rank.world());
        });
        assertNoGroup(
                world(4, rank -> options.apply(rank).backend("cpu")), "use tcp, or mpi from muster-backend-panama");
    }

    @Test
    void itsListenerBindsOneAddressSurvivesStraysAndIsGoneOnceTheGroupHasFormed() throws Exception {
        List<StrayConnections> visits = new ArrayList<>();
        CompletableFuture<Integer> listened = new CompletableFuture<>();
        watchedPair(port -> {
                    visits.add(new StrayConnections(port));
                    visits.getLast().assertHarmless();
                    byte[] noPass =
                            ByteBuffer.allocate(GREETING_BYTES).putInt(1).array();
                    assertThat(visits.getLast().answerTo(noPass)).isEmpty();
                    listened.complete(port);
                    return port;
                })
                .run(rank -> assertWorks(rank.world()));
        assertThat(visits).hasSize(1);
        visits.getFirst().close();
        new ServerSocket(listened.get(), 1, Loopback.ADDRESS).close();
    }

    @Test
    void aCallerShowsNoSecretAndRefusesAListenerThatHasNone() throws Exception {
        try (ServerSocket other = Loopback.listen()) {
            Future<byte[]> greeting = Loopback.inBackground(() -> {
                try (Socket caller = other.accept()) {
                    byte[] heard = caller.getInputStream().readNBytes(GREETING_BYTES);
                    caller.getOutputStream().write(heard, 8, 32);
                    assertThat(caller.getInputStream().read()).isEqualTo(-1);
                    return heard;
                }
            });
            assertNoGroup(watchedPair(_ -> other.getLocalPort()), "refused the connection");
            assertThat(new String(greeting.get(), ISO_8859_1)).doesNotContain("horse");
        }
    }

    @Test
    void membersWithDifferentSecretsAreAllTold() {
        for (String other : List.of("", "another")) {
            assertNoGroup(
                    world(2, rank -> tcp().set(Setting.SECRET, rank == 0 ? SECRET : other)), "the same MUSTER_SECRET");
        }
    }

    @Test
    void theAddressIsAnInterfaceOrAnAddressOfThisHost() throws Exception {
        String loopback = NetworkInterface.getByInetAddress(Loopback.ADDRESS).getName();
        world(2, rank -> tcp().environment(Map.of("MUSTER_TCP_ADDRESS", rank == 0 ? loopback : Loopback.HOST)))
                .run(rank -> assertWorks(rank.world()));
        for (String wrong : List.of("0.0.0.0", "::", "nosuchcard0")) {
            assertThat(Loopback.tcp().probe(Settings.of(Map.of("MUSTER_TCP_ADDRESS", wrong))))
                    .asString()
                    .startsWith("unavailable: MUSTER_TCP_ADDRESS is '" + wrong + "', but this host has [");
        }
    }

    @Test
    void anAbortGetsPastDataThatFillsTheConnection() {
        CountDownLatch aborted = new CountDownLatch(1);
        CountDownLatch told = new CountDownLatch(1);
        world(3, _ -> tcp()).run(rank -> {
            Communicator world = rank.world();
            switch (rank.worldRank()) {
                case 0 -> {
                    var _ = Loopback.inBackground(() -> {
                        Thread.sleep(100);
                        world.abort();
                        return true;
                    });
                    assertFails(() -> world.send(Buffer.wrap(new long[4 << 20]), 1), Reason.ABORTED, 0);
                    aborted.countDown();
                }
                case 1 -> {
                    aborted.await();
                    // It waits for a third member, and reads none of what the first has sent.
                    assertFails(() -> world.receive(Buffer.wrap(new int[1]), 2), Reason.ABORTED, 0);
                    told.countDown();
                }
                default -> told.await();
            }
        });
    }

    @Test
    void aLongMessageArrivesThoughItsRootClosesAtOnce() {
        byte[] message = new byte[3 << 20];
        new SplittableRandom(1).nextBytes(message);
        world(4, _ -> tcp()).run(rank -> {
            try (Communicator world = rank.world()) {
                if (rank.worldRank() == 0) {
                    world.broadcastMessage(message);
                } else {
                    assertThat(Arrays.mismatch(world.receiveMessage(0).orElseThrow(), message))
                            .isEqualTo(-1);
                    assertThat(world.receiveMessage(0)).isEmpty();
                }
            }
        });
    }

    @Test
    void aWaitingMemberSleeps() {
        Duration idle = Duration.ofSeconds(1);
        world(2, _ -> tcp()).run(rank -> {
            Communicator world = rank.world();
            world.barrier();
            ThreadMXBean threads = ManagementFactory.getThreadMXBean();
            long before = threads.getCurrentThreadCpuTime();
            Thread.sleep(rank.worldRank() == 0 ? idle : Duration.ZERO);
            world.barrier();
            assertThat(Duration.ofNanos(threads.getCurrentThreadCpuTime() - before))
                    .isLessThan(idle.dividedBy(50));
        });
    }
}

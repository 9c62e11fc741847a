package dev.muster.it.net;

import static dev.muster.it.net.Loopback.assertFails;
import static dev.muster.it.net.Loopback.assertWorks;
import static dev.muster.it.net.Loopback.inBackground;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException.Reason;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What rank 0's store does with connections that are not its job's. */
class StoreListenerTest {
    private static final String SECRET = "correct horse battery staple";
    private static final byte SET = 1;
    private static final byte CHECK = 5;
    private static final byte PING = 13;

    /** A nonce with its length. */
    private static final int CHALLENGE_BYTES = 40;

    private interface Visit {
        void run(StrayConnections strays) throws Exception;
    }

    /** Visits the store of a job that has joined, which must then form a group, and let a second world join. */
    private static void visit(PlainJob job, Visit visit) throws Exception {
        job.run(rank -> {
            try (StrayConnections strays = new StrayConnections(job.port())) {
                if (rank.worldRank() == 1) {
                    visit.run(strays);
                }
                assertWorks(rank.world());
                Muster.join(job.options(rank.worldRank()).worldName("second").build())
                        .close();
            }
        });
    }

    /** Returns the start of a connection in PyTorch's protocol, with room for more. */
    private static ByteBuffer validated(int room) {
        return ByteBuffer.allocate(room)
                .order(ByteOrder.nativeOrder())
                .put((byte) 0)
                .putInt(0x3C85F7CE);
    }

    private static byte[] bytes(ByteBuffer written) {
        byte[] bytes = new byte[written.position()];
        written.get(0, bytes);
        return bytes;
    }

    @Test
    void itBindsOneAddressAndSurvivesStrayConnections() throws Exception {
        visit(new PlainJob(2), StrayConnections::assertHarmless);
    }

    @Test
    void itBoundsKeysValuesListsAndWholeRequests() throws Exception {
        visit(new PlainJob(2), strays -> {
            int largest = 4 << 20;
            for (ByteBuffer request : List.of(
                    validated(64).put(SET).putLong(4097),
                    validated(64).put(SET).putLong(-1),
                    validated(64).put(SET).putLong(0).putLong(largest + 1),
                    validated(64).put(SET).putLong(0).putLong(1L << 32),
                    validated(64).put(CHECK).putLong(1025),
                    validated(64).put((byte) 99),
                    validated(2 * largest).put(SET).putLong(0).putLong(largest).put(new byte[largest]))) {
                assertThat(strays.answerTo(bytes(request))).isEmpty();
            }
        });
    }

    @Test
    void withASecretItServesNobodyElse() throws Exception {
        byte[] ping = bytes(validated(64).put(PING).putInt(0x07070707));
        visit(new PlainJob(2), strays -> {
            Socket socket = strays.connect();
            socket.getOutputStream().write(ping);
            assertThat(socket.getInputStream().readNBytes(4)).containsExactly(7, 7, 7, 7);
        });
        PlainJob job = new PlainJob(2).with("MUSTER_SECRET", SECRET);
        visit(job, strays -> {
            assertThat(strays.answerTo(ping)).isEmpty();
            for (String other : List.of("", "another")) {
                assertThat(assertFails(() -> job.with("MUSTER_SECRET", other).join(1), Reason.MISMATCH, 1))
                        .hasMessageContaining("the same MUSTER_SECRET")
                        .hasMessageNotContaining(SECRET);
            }
        });
    }

    @Test
    void theSecretNeverTravelsAndARecordedConnectionIsOfNoUse() throws Exception {
        PlainJob job = new PlainJob(2).with("MUSTER_SECRET", SECRET);
        job.run(rank -> {
            try (StrayConnections strays = new StrayConnections(job.port());
                    ServerSocket tap = Loopback.listen()) {
                PlainJob tapped = rank.worldRank() == 0 ? job : job.with("MASTER_PORT", tap.getLocalPort());
                Future<List<byte[]>> traffic = inBackground(() -> record(tap.accept(), strays.connect()));
                Muster.join(tapped.options(rank.worldRank()).worldName("tapped").build())
                        .close();
                if (rank.worldRank() == 1) {
                    for (byte[] direction : traffic.get()) {
                        assertThat(new String(direction, ISO_8859_1))
                                .isNotEmpty()
                                .doesNotContain(SECRET);
                    }
                    assertThat(strays.answerTo(traffic.get().getFirst())).hasSizeLessThanOrEqualTo(CHALLENGE_BYTES + 1);
                    assertRefusesReplayedStore(tapped, tap, traffic.get().getLast());
                }
                assertWorks(rank.world());
            }
        });
    }

    private static void assertRefusesReplayedStore(PlainJob job, ServerSocket store, byte[] answers) throws Exception {
        Future<Socket> replay = inBackground(() -> {
            Socket client = store.accept();
            client.getOutputStream().write(answers);
            return client;
        });
        assertFails(() -> job.join(1), Reason.MISMATCH, 1);
        replay.get().close();
    }

    /** Relays a connection to its end, and returns what the client sent and what the store did. */
    private static List<byte[]> record(Socket client, Socket store) throws Exception {
        try (client) {
            Future<byte[]> answers = inBackground(() -> relay(store, client));
            byte[] requests = relay(client, store);
            store.shutdownOutput();
            return List.of(requests, answers.get());
        }
    }

    private static byte[] relay(Socket from, Socket to) throws IOException {
        to.setTcpNoDelay(true);
        ByteArrayOutputStream seen = new ByteArrayOutputStream();
        byte[] piece = new byte[4096];
        for (int count; (count = from.getInputStream().read(piece)) >= 0; ) {
            seen.write(piece, 0, count);
            to.getOutputStream().write(piece, 0, count);
        }
        return seen.toByteArray();
    }

    @Test
    @Tag("thorough")
    void pyTorchsOwnClientCanUseIt() throws Exception {
        PlainJob job = new PlainJob(2);
        List<Rank> ranks = PlainJob.await(List.of(job.startJoining(0), job.startJoining(1)));
        try (Program client = PyTorch.python("store_client.py", job.port())) {
            assertThat(client.succeeded()).contains("b'1' 42 b'x' b'x' True False late b'2' True False");
        } finally {
            ranks.forEach(Rank::close);
        }
    }
}

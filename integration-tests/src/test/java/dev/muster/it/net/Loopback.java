package dev.muster.it.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What the tests of this package share. All their sockets are on this one address. */
final class Loopback {
    static final String HOST = "127.0.0.1";
    static final InetAddress ADDRESS = InetAddress.ofLiteral(HOST);

    private Loopback() {}

    static ServerSocket listen() throws IOException {
        return new ServerSocket(0, 50, ADDRESS);
    }

    static int freePort() throws IOException {
        try (ServerSocket socket = listen()) {
            return socket.getLocalPort();
        }
    }

    static CollectiveProvider tcp() {
        return ServiceLoader.load(CollectiveProvider.class).stream()
                .map(ServiceLoader.Provider::get)
                .filter(provider -> provider.name().equals("tcp"))
                .findAny()
                .orElseThrow();
    }

    static <T> Future<T> inBackground(Callable<T> task) {
        FutureTask<T> future = new FutureTask<>(task);
        Thread.ofPlatform().daemon().start(future);
        return future;
    }

    /** Checks that a group works, by a sum to which every member adds something else. */
    static void assertWorks(Communicator group) {
        int[] value = {1 << group.rank()};
        Buffer buffer = Buffer.wrap(value);
        group.allReduce(buffer, buffer, ReduceOp.SUM);
        assertThat(value).containsExactly((1 << group.size()) - 1);
    }

    static CommunicationException assertFails(ThrowingCallable call, Reason reason, Integer... ranks) {
        CommunicationException failure = assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(call)
                .actual();
        assertThat(failure)
                .extracting(CommunicationException::reason, CommunicationException::ranks)
                .as("the reason and the ranks of %s", failure)
                .containsExactly(reason, List.of(ranks));
        return failure;
    }
}

package dev.muster.stress;

import static dev.muster.memory.DataType.UINT8;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Setting;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One of two ranks on {@code cpu}. Each call moves bytes that differ from those of the calls around it, overwrites its
 * source as soon as it has returned, and says whether all that arrived was right.
 */
final class Member {
    /** Just more than a pair stages if it has asked for lanes. */
    static final int MOST_BYTES = 129 << 10;

    private final Communicator group;
    private final Buffer source;
    private final Buffer destination;
    private final Batch batch = new Batch();
    private int calls;

    private Member(int number, Path directory) {
        Rank rank = Muster.join(JoinOptions.builder()
                .worldRank(number, 2)
                .backend("cpu")
                .rendezvous(directory)
                .set(Setting.SHARED_MEMORY_DIRECTORY, directory)
                .set(Setting.LANES, 2)
                .timeout(Duration.ofMinutes(1))
                .build());
        group = rank.world();
        source = rank.allocate(UINT8, MOST_BYTES);
        destination = rank.allocate(UINT8, MOST_BYTES);
    }

    /** Returns two members whose files are in the working directory. They last as long as the JVM. */
    static List<Member> pair() {
        Path directory = Path.of("").toAbsolutePath();
        CompletableFuture<Member> second = CompletableFuture.supplyAsync(
                () -> new Member(1, directory), task -> Thread.ofPlatform().start(task));
        return List.of(new Member(0, directory), second.join());
    }

    boolean allReduce(int bytes) {
        fill(bytes);
        group.allReduce(source, 0, destination, 0, bytes, ReduceOp.SUM);
        return received(bytes, value(0) + value(1));
    }

    boolean broadcast(int bytes) {
        fill(bytes);
        int root = calls % 2;
        group.broadcast(source, 0, destination, 0, bytes, root);
        return received(bytes, value(root));
    }

    boolean exchange(int bytes) {
        int peer = 1 - group.rank();
        fill(bytes);
        batch.clear();
        group.exchange(batch.send(source, 0, bytes, peer).receive(destination, 0, bytes, peer));
        return received(bytes, value(peer));
    }

    private void fill(int bytes) {
        calls++;
        source.segment().asSlice(0, bytes).fill((byte) value(group.rank()));
    }

    private int value(int member) {
        return calls * (1 + 5 * member) + member;
    }

    /** The end of the source goes first, since that is what a peer reads last. */
    private boolean received(int bytes, int expected) {
        source.segment().set(JAVA_BYTE, bytes - 1, (byte) ~value(group.rank()));
        source.segment().asSlice(0, bytes).fill((byte) expected);
        return source.segment().asSlice(0, bytes).mismatch(destination.segment().asSlice(0, bytes)) < 0;
    }
}

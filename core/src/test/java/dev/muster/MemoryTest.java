package dev.muster;

import static dev.muster.fixtures.FailureAssertions.assertFails;
import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.DataType.UINT8;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.sun.management.ThreadMXBean;
import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import dev.muster.provider.MusterException;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryTest {
    @TempDir
    Path root;

    private Simulation world(int size) {
        return Simulation.of(size)
                .with(JoinOptions.builder()
                        .set(Setting.SHARED_MEMORY_DIRECTORY, root)
                        .build());
    }

    private List<Path> files(int depth) throws IOException {
        try (Stream<Path> files = Files.walk(root, depth)) {
            return files.skip(1).toList();
        }
    }

    @Test
    void aBufferIsAlignedZeroedPrivateAndGoneAfterClose() {
        world(1).run(rank -> {
            Buffer buffer = rank.allocate(UINT8, 100);
            MemorySegment segment = buffer.segment();
            assertThat(segment.address() % 64).isZero();
            assertThat(segment.toArray(JAVA_BYTE)).hasSize(100).containsOnly(0);
            assertThat(Files.getPosixFilePermissions(files(1).getFirst()))
                    .isEqualTo(PosixFilePermissions.fromString("rwx------"));
            int before = files(2).size();

            buffer.close();
            assertThatIllegalStateException().isThrownBy(buffer::segment);
            assertThatIllegalStateException().isThrownBy(() -> segment.get(JAVA_BYTE, 0));
            assertThat(files(2)).hasSize(before - 1);
        });
    }

    @Test
    void aBufferLentToAFailedCallGoesWithItsGroup() {
        CyclicBarrier closed = new CyclicBarrier(2);
        world(2).run(rank -> {
            try (Buffer buffer = rank.allocate(FP32, (1 << 16) + rank.worldRank());
                    Communicator world = rank.world()) {
                assertFails(() -> world.allReduce(buffer, buffer, SUM), Reason.MISMATCH, 1);
            }
            closed.await();
            assertThat(files(2)).noneMatch(file -> file.toFile().length() >= 1 << 18);
            closed.await();
        });
    }

    @Test
    void closingTheRankLeavesNothing() {
        List<Buffer> buffers = world(3).call(rank -> {
            Buffer buffer = rank.allocate(FP32, 1 << 16);
            rank.world().allReduce(buffer, buffer, SUM);
            return buffer;
        });
        assertThat(buffers).noneMatch(Buffer::isOpen);
        assertThat(root).isEmptyDirectory();
    }

    @Test
    void enqueuedCallsThatHaveRunKeepNoArrayAlive() {
        world(1).run(rank -> {
            DeviceStream stream = rank.newStream();
            WeakReference<int[]> array = enqueueCallsOnAnArray(rank.world().on(stream));
            stream.synchronize();
            for (int attempt = 0; attempt < 5 && !array.refersTo(null); attempt++) {
                System.gc();
            }
            assertThat(array.get()).isNull();
        });
    }

    private static WeakReference<int[]> enqueueCallsOnAnArray(Operations group) {
        int[] array = new int[2];
        Buffer buffer = Buffer.wrap(array);
        group.allReduce(buffer, buffer, SUM);
        group.exchange(new Batch().send(buffer, 0, 1, 0).receive(buffer, 1, 1, 0));
        return new WeakReference<>(array);
    }

    @Test
    void anAllocationThatDoesNotFitIsRefusedWithTheFigures() {
        world(1).run(rank -> {
            assertThatExceptionOfType(MusterException.class)
                    .isThrownBy(() -> rank.allocate(UINT8, 1L << 60))
                    .withMessageMatching("(?s).*" + (1L << 60) + " bytes are needed and \\d+ are free.*");
            assertThat(rank.allocate(FP32, 0).count()).isZero();
        });
    }

    @Test
    void moreBuffersThanPeersKeepMappedGiveRightResults() {
        world(8).run(rank -> {
            Communicator world = rank.world();
            int lender = 3;
            int[] copy = new int[4096];
            List<Buffer> buffers = Stream.generate(() -> rank.allocate(INT32, copy.length))
                    .limit(rank.worldRank() == lender ? 260 : 1)
                    .toList();
            for (int i = 0; i < 300; i++) {
                Buffer buffer = buffers.get(i % buffers.size());
                buffer.segment().setAtIndex(JAVA_INT, 4095, i);
                world.broadcast(buffer, Buffer.wrap(copy), lender);
                assertThat(copy[4095]).isEqualTo(i);
            }
        });
    }

    /** Vectors are objects until the compiler has seen to them, so the ranks go on until a whole batch is clean. */
    @ParameterizedTest
    @ValueSource(strings = {"cpu", "tcp"})
    void aSteadyStateCallAllocatesNothing(String backend) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Simulation.of(2).with(JoinOptions.builder().backend(backend).build()).run(rank -> {
            Communicator world = rank.world();
            Buffer shared = rank.allocate(FP32, 1 << 14);
            Buffer result = rank.allocate(FP32, 1 << 14);
            Buffer foreign = Buffer.wrap(new float[1 << 14]);
            Batch batch = new Batch().send(shared, 1 - rank.worldRank()).receive(foreign, 1 - rank.worldRank());
            long[] counts = {3, 5000};
            long[] allocated = {1};
            for (int attempt = 0; attempt < 1000 && allocated[0] > 0; attempt++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 100; i++) {
                    mixedCalls(world, shared, result, counts);
                    mixedCalls(world, foreign, result, counts);
                    mixedCalls(world, shared, foreign, counts);
                    world.exchange(batch);
                }
                allocated[0] = threads.getCurrentThreadAllocatedBytes() - before;
                world.allReduce(Buffer.wrap(allocated), Buffer.wrap(allocated), SUM);
            }
            assertThat(allocated).containsExactly(0);
        });
    }

    @Test
    void neitherDoesAnEnqueuedOneOnEitherThread() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        world(2).run(rank -> {
            Communicator world = rank.world();
            DeviceStream stream = rank.newStream();
            CompletableFuture<Long> worker = new CompletableFuture<>();
            stream.enqueue(() -> worker.complete(Thread.currentThread().threadId()));
            long id = worker.join();
            Buffer source = rank.allocate(FP32, 1 << 14);
            Buffer result = rank.allocate(FP32, 1 << 14);
            long[] counts = {3, 5000};
            long[] allocated = {1};
            for (int attempt = 0; attempt < 1000 && allocated[0] > 0; attempt++) {
                long before = threads.getThreadAllocatedBytes(id);
                before += threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 100; i++) {
                    mixedCalls(world.on(stream), source, result, counts);
                    world.synchronize();
                }
                allocated[0] = threads.getCurrentThreadAllocatedBytes() - before + threads.getThreadAllocatedBytes(id);
                world.allReduce(Buffer.wrap(allocated), Buffer.wrap(allocated), SUM);
            }
            assertThat(allocated).containsExactly(0);
        });
    }

    private static void mixedCalls(Operations group, Buffer source, Buffer destination, long[] counts) {
        group.allReduce(source, destination, SUM);
        group.allReduce(source, 1, source, 1, 7, SUM);
        group.allGather(source, destination, counts);
        group.reduceScatter(source, destination, counts, SUM);
        group.allToAll(source, destination);
        group.broadcast(source, destination, 1);
        group.barrier();
    }
}

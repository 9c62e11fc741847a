package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.GroupContext;
import dev.muster.collective.Operation;
import dev.muster.collective.WrappingProvider;
import dev.muster.fixtures.FailureAssertions;
import dev.muster.internal.backend.BackendTraits;
import dev.muster.internal.join.World;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Groups over {@code tcp} whose hosts have several ranks. Directories of shared memory stand for the hosts. */
class TwoLevelTest {
    private static final int COUNT = 3 << 17;
    private static final long BYTES = 4L * COUNT;

    @TempDir
    Path directory;

    private final LongAdder betweenHosts = new LongAdder();

    /** The {@code tcp} backend, which also adds up the bytes that are sent to other hosts. */
    private final class Metered extends WrappingProvider implements BackendTraits {
        private final String hosts;

        Metered(String hosts) {
            super("metered", "tcp", MemoryKind.HOST);
            this.hosts = hosts;
        }

        @Override
        public boolean crossesNetwork() {
            return true;
        }

        @Override
        protected Collective wrap(GroupContext group, Collective tcp) {
            return new Collective() {
                @Override
                public void exchange(Call call, Batch batch) {
                    for (int i = 0; i < batch.size(); i++) {
                        Batch.Transfer transfer = batch.get(i);
                        if (transfer.isSend() && hosts.charAt(transfer.peer()) != hosts.charAt(group.rank())) {
                            betweenHosts.add(
                                    transfer.count() * transfer.buffer().type().bytes());
                        }
                    }
                    tcp.exchange(call, batch);
                }

                @Override
                public void abort(CommunicationException cause) {
                    tcp.abort(cause);
                }

                @Override
                public void close() {
                    tcp.close();
                }
            };
        }
    }

    /** Takes a letter for each rank, which names its host. */
    private Simulation world(String hosts, UnaryOperator<JoinOptions.Builder> more) throws IOException {
        for (int rank = 0; rank < hosts.length(); rank++) {
            Files.createDirectories(directory.resolve("" + hosts.charAt(rank)));
        }
        return Simulation.of(hosts.length())
                .with(rank -> more.apply(JoinOptions.builder()
                                .set(Setting.SHARED_MEMORY_DIRECTORY, directory.resolve("" + hosts.charAt(rank)))
                                .timeout(Duration.ofMinutes(1)))
                        .build());
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            aabb,   ALL_REDUCE,     two-level-reduction,  2
            aaab,   ALL_REDUCE,     two-level-reduction,  2
            aaabbc, ALL_REDUCE,     two-level-reduction,  4
            abab,   ALL_REDUCE,     two-shot,             4
            aabb,   REDUCE_SCATTER, two-level-reduction,  1.5
            aabb,   ALL_GATHER,     two-level-all-gather, 1
            abcabb, ALL_GATHER,     two-level-all-gather, 2
            abab,   BROADCAST,      two-level-broadcast,  1
            aaabbc, BROADCAST,      two-level-broadcast,  2
            """)
    void eachByteCrossesBetweenHostsOnceIfTheRankOrderAllows(
            String hosts, Operation operation, String algorithm, double copies) throws IOException {
        world(hosts, options -> options.backend(new Metered(hosts))).run(rank -> {
            Communicator world = rank.world();
            Buffer whole = rank.allocate(DataType.FP32, COUNT);
            Buffer block = rank.allocate(DataType.FP32, COUNT / world.size());
            switch (operation) {
                case ALL_REDUCE -> world.allReduce(whole, ReduceOp.SUM);
                case REDUCE_SCATTER -> world.reduceScatter(whole, block, ReduceOp.SUM);
                case ALL_GATHER -> world.allGather(block, whole);
                default -> world.broadcast(whole, 1);
            }
            assertThat(world.lastAlgorithm()).isEqualTo(algorithm);
        });

        assertThat(betweenHosts.sum()).isEqualTo((long) (copies * BYTES));
    }

    /** Flat, a small all-reduce is one shot, which puts 8 copies on the network. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            FP32, 4096, one-shot,            8
            FP32, 8192, two-level-reduction, 2
            BF16, 8192, two-level-reduction, 3
            """)
    void theAllReduceOfOneTokenTakesTwoLevels(DataType type, int bytes, String algorithm, int copies)
            throws IOException {
        world("aabb", options -> options.backend(new Metered("aabb"))).run(rank -> {
            rank.world().allReduce(rank.allocate(type, bytes / type.bytes()), ReduceOp.SUM);
            assertThat(rank.world().lastAlgorithm()).isEqualTo(algorithm);
        });

        assertThat(betweenHosts.sum()).isEqualTo((long) copies * bytes);
    }

    @ParameterizedTest
    @EnumSource
    @Tag("thorough")
    void theBitsDoNotDependOnThePlacement(DataType type) throws IOException {
        Simulation.Task<List<Integer>> reductions = rank -> Stream.of(ReduceOp.values())
                .map(op -> {
                    byte[] bytes = new byte[1 << 18];
                    new SplittableRandom(rank.worldRank()).nextBytes(bytes);
                    rank.world().allReduce(Buffer.wrap(bytes).viewAs(type), op);
                    assertThat(rank.world().lastAlgorithm()).matches("(two-level|mapped).*");
                    return Arrays.hashCode(bytes);
                })
                .toList();

        assertThat(world("aabbb", options -> options).call(reductions))
                .isEqualTo(world("aaaaa", options -> options).call(reductions));
    }

    @Test
    void theWorldOfAWarmupHasTwoLevelsOnOneHost() throws IOException {
        world("aaaa", options -> options.worldName(World.WARMUP_NAME).backend(new Metered("aabb")))
                .run(rank -> rank.world().allReduce(rank.allocate(DataType.FP32, COUNT), ReduceOp.SUM));

        assertThat(betweenHosts.sum()).isEqualTo(2 * BYTES);
    }

    @Test
    void aGroupInTwoLevelsIsWarmedUpOnFourThreads() throws IOException {
        Set<String> seen = ConcurrentHashMap.newKeySet();
        world("aab", options -> options.set(Setting.WARMUP, true)).run(rank -> {
            Communicator world = rank.world();
            for (int look = 0; look < 1000 && !seen.contains("muster-warmup-3"); look++) {
                Thread.sleep(20);
                Thread.getAllStackTraces().keySet().forEach(thread -> seen.add(thread.getName()));
            }
            world.barrier();
        });

        assertThat(seen).contains("muster-warmup-3");
    }

    @Test
    void oneMemberCanKeepTheGroupFlat() throws IOException {
        AtomicBoolean first = new AtomicBoolean(true);
        world("aabb", options -> options.environment(Map.of("MUSTER_TWO_LEVEL", "" + !first.getAndSet(false))))
                .run(rank -> {
                    rank.world().allReduce(rank.allocate(DataType.FP32, COUNT), ReduceOp.SUM);
                    assertThat(rank.world().lastAlgorithm()).isEqualTo("two-shot");
                });
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 3})
    void aMemberThatLeavesIsNamedOnBothHosts(int leaver) throws IOException {
        world("aaabb", options -> options).run(rank -> {
            Communicator world = rank.world();
            Buffer data = rank.allocate(DataType.FP32, COUNT);
            world.allReduce(data, ReduceOp.SUM);
            world.barrier();
            if (rank.worldRank() == leaver) {
                Thread.sleep(100);
                world.abort();
            }
            FailureAssertions.assertFails(
                    () -> world.allReduce(data, ReduceOp.SUM), CommunicationException.Reason.ABORTED, leaver);
        });
    }

    @Test
    void aFlatCallAmongTwoLevelOnesIsAMismatch() throws IOException {
        world("aabb", options -> options).run(rank -> {
            Buffer data = rank.allocate(DataType.FP32, rank.worldRank() == 1 ? 8 : COUNT);
            FailureAssertions.assertFails(
                    () -> rank.world().allReduce(data, ReduceOp.SUM), CommunicationException.Reason.MISMATCH, 1);
        });
    }
}

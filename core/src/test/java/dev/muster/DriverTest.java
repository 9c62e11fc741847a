package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DriverTest {
    private static byte[] command(int number) {
        return new byte[] {(byte) number};
    }

    @Test
    void commandsOfManyThreadsRunInOneOrderOnAllRanks() {
        List<List<Byte>> orders = Simulation.of(3).call(rank -> {
            List<Byte> order = new ArrayList<>();
            Driver.Handler<Integer> sum = command -> {
                order.add(command[0]);
                int[] value = {command[0]};
                rank.world().allReduce(Buffer.wrap(value), ReduceOp.SUM);
                return value[0];
            };
            Driver.run(rank, 100, sum, driver -> {
                try (ExecutorService clients = Executors.newFixedThreadPool(8)) {
                    List<Future<Integer>> answers = IntStream.range(0, 100)
                            .mapToObj(number -> clients.submit(
                                    () -> driver.submit(command(number)).get()))
                            .toList();
                    for (int number = 0; number < answers.size(); number++) {
                        assertThat(answers.get(number).get()).isEqualTo(3 * number);
                    }
                }
            });
            return order;
        });

        assertThat(orders).containsOnly(orders.getFirst());
        assertThat(orders.getFirst()).hasSize(100).doesNotHaveDuplicates();
    }

    @Test
    void theQueueIsBoundedAndOnlyAWaitingCommandCanBeCancelled() {
        CountDownLatch started = new CountDownLatch(2);
        CountDownLatch released = new CountDownLatch(1);
        List<List<Integer>> seen = Simulation.of(2).call(rank -> {
            List<Integer> commands = new ArrayList<>();
            Driver.Handler<Boolean> handler = command -> {
                started.countDown();
                released.await();
                return commands.add((int) command[0]);
            };
            Driver.run(rank, 2, handler, driver -> {
                Future<Boolean> running = driver.submit(command(1));
                started.await();
                Future<Boolean> waiting = driver.submit(command(2));
                var _ = driver.submit(command(3));
                assertThatExceptionOfType(RejectedExecutionException.class).isThrownBy(() -> driver.submit(command(4)));

                assertThat(running.cancel(true)).isFalse();
                assertThat(waiting.cancel(true)).isTrue();
                var _ = driver.submit(command(5));
                released.countDown();
            });
            return commands;
        });

        assertThat(seen).containsOnly(List.of(1, 3, 5));
    }

    @Test
    void aWorkersFailureFailsItsCommandAndAllLaterOnes() {
        Simulation.of(3).run(rank -> {
            Driver.Handler<String> handler = _ -> {
                if (rank.worldRank() == 2) {
                    throw new IOException("no such shard");
                }
                return "fine";
            };
            Throwable thrown = catchThrowable(() -> Driver.run(rank, 4, handler, driver -> {
                assertThatThrownBy(driver.submit(command(1))::join)
                        .hasMessageContaining("rank 2 failed: java.io.IOException: no such shard");
                assertThatExceptionOfType(RejectedExecutionException.class).isThrownBy(() -> driver.submit(command(2)));
            }));

            assertThat(thrown)
                    .isInstanceOf(rank.worldRank() == 2 ? RankFailedException.class : CommunicationException.class)
                    .hasMessageContaining("rank 2 failed: java.io.IOException: no such shard");
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"cpu", "tcp"})
    void aFrontEndThatCrashesIsNoCleanShutdown(String backend) {
        Simulation.of(2).with(JoinOptions.builder().backend(backend).build()).run(rank -> {
            Throwable thrown = catchThrowable(() -> Driver.run(rank, 1, _ -> "", _ -> {
                throw new IllegalStateException("the port is taken");
            }));

            assertThat(thrown)
                    .isInstanceOf(rank.worldRank() == 0 ? IllegalStateException.class : CommunicationException.class)
                    .hasMessageContaining("the port is taken");
        });
    }
}

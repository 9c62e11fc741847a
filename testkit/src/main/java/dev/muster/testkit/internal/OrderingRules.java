package dev.muster.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The rules about who waits for whom. A pause here only gives a wrong backend time to show; none can fail a right one.
 */
public final class OrderingRules {
    private static final Duration PAUSE = Duration.ofMillis(5);

    private final TestWorlds worlds;

    public OrderingRules(TestWorlds worlds) {
        this.worlds = worlds;
    }

    /** Each member in turn arrives last, at a plain barrier and at an enqueued one. */
    public void barrier() {
        for (int size : worlds.sizes().nearestTo(1, 2, 3, 6)) {
            FileCounter arrivals = worlds.counter();
            worlds.run(size, rank -> {
                Communicator group = rank.world(worlds.kind());
                DeviceStream stream = rank.device(worlds.kind()).newStream();
                AtomicLong seen = new AtomicLong();
                for (int round = 0; round < 2 * size; round++) {
                    int due = (round + 1) * size;
                    if (round % size == group.rank()) {
                        arrivals.await(due - 1);
                        Thread.sleep(PAUSE);
                    }
                    if (round < size) {
                        arrivals.increment();
                        group.barrier();
                        seen.set(arrivals.get());
                    } else {
                        stream.enqueue(arrivals::increment);
                        group.on(stream).barrier();
                        stream.enqueue(() -> seen.set(arrivals.get()));
                        group.synchronize();
                        stream.synchronize();
                    }
                    assertThat(seen.get())
                            .as("arrivals when member %d of %d left barrier %d", group.rank(), size, round)
                            .isGreaterThanOrEqualTo(due);
                }
            });
        }
    }

    /** Three calls, each reading what the one before wrote: on a stream that is held up, on another, and plain. */
    public void streams() {
        worlds.run(worlds.sizes().nearest(3), rank -> {
            Communicator group = rank.world(worlds.kind());
            MarkedBuffers buffers = MarkedBuffers.of(rank, group);
            int self = group.rank();
            Buffer own = buffers.blocks(self + 1);
            Buffer gathered = buffers.blocks(new int[group.size()]);
            Buffer transposed = buffers.blocks(new int[group.size()]);
            Buffer last = buffers.blocks(new int[group.size()]);
            DeviceStream held = buffers.device().newStream();
            DeviceStream free = buffers.device().newStream();
            CountDownLatch enqueued = new CountDownLatch(1);
            FutureTask<Boolean> holdUp = new FutureTask<>(() -> {
                boolean released = enqueued.await(1, TimeUnit.MINUTES);
                Thread.sleep(PAUSE);
                return released;
            });

            held.enqueue(holdUp);
            group.on(held).allGather(own, gathered);
            group.on(free).allToAll(gathered, transposed);
            own.close();
            enqueued.countDown();
            group.allToAll(transposed, last);

            assertThat(holdUp.get())
                    .as("enqueuing returned while the stream was held up")
                    .isTrue();
            assertThat(buffers.holds(last, MarkedBuffers.gatheredMarks(group)))
                    .as("each call saw the result of the one issued before it")
                    .isTrue();
        });
    }

    /** Messages of many lengths from changing roots. */
    public void messages() {
        Seeds.forEach(seed -> worlds.run(worlds.sizes().inTurn(seed + 1), rank -> {
            Communicator group = rank.world();
            SplittableRandom random = new SplittableRandom(seed);
            for (int power = 1; power <= 1 << 18; power *= 4) {
                // A header that travels with the first bytes puts a threshold a little below a power of two.
                for (int length = Math.max(0, power - (power == 256 ? 16 : 1)); length <= power + 1; length++) {
                    byte[] message = new byte[length];
                    random.nextBytes(message);
                    int root = random.nextInt(group.size());
                    if (group.rank() == root) {
                        group.broadcastMessage(message);
                    } else {
                        assertThat(group.receiveMessage(root).orElseThrow())
                                .as("%d bytes from member %d of %d", length, root, group.size())
                                .isEqualTo(message);
                    }
                }
            }
        }));
    }

    /** The root sends a message long after the deadline of an ordinary call. */
    public void lateMessage() {
        byte[] message = {1, 2, 3};
        worlds.runWithShortTimeout(worlds.smallGroup(), (_, group, deadline) -> {
            if (group.rank() == 0) {
                Thread.sleep(deadline.multipliedBy(3).dividedBy(2));
                group.broadcastMessage(message);
            } else {
                assertThat(group.receiveMessage(0).orElseThrow()).isEqualTo(message);
            }
        });
    }
}

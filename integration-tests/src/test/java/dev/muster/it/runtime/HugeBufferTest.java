package dev.muster.it.runtime;

import static dev.muster.memory.DataType.UINT8;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.OperatingSystemMXBean;
import dev.muster.Communicator;
import dev.muster.Simulation;
import dev.muster.it.machine.Machine;
import dev.muster.memory.Buffer;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** More bytes, and more elements, than 32 bits can count. One rank lends its buffer, and the other stages its own. */
@Tag("thorough")
class HugeBufferTest {
    private static final long COUNT = (1L << 32) + (1 << 20) + 8;
    private static final long WORDS = COUNT / Long.BYTES;

    @Test
    void everyElementOfABufferAboveFourGibibytesIsRight() {
        long memory = ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getTotalMemorySize();
        Machine.require(
                memory > 3 * COUNT && new File("/dev/shm").getUsableSpace() > COUNT + (64 << 20),
                "this test needs 13 GB of memory, and 4.4 GB in /dev/shm");
        Simulation.of(2).run(rank -> {
            Communicator world = rank.world();
            try (Arena arena = Arena.ofConfined()) {
                Buffer buffer = rank.worldRank() == 0
                        ? rank.allocate(UINT8, COUNT)
                        : Buffer.wrap(arena.allocate(COUNT, Long.BYTES), UINT8);
                MemorySegment words = buffer.segment();
                for (long word = 0; word < WORDS; word++) {
                    words.setAtIndex(JAVA_LONG, word, (rank.worldRank() + 1) * pattern(word));
                }
                world.allReduce(buffer, buffer, SUM);
                assertThat(firstWrongWord(words)).as("after all-reduce").isEqualTo(-1);

                for (int root = 0; root < 2; root++) {
                    if (rank.worldRank() != root) {
                        words.fill((byte) 0);
                    }
                    if (root == 0) {
                        world.broadcast(buffer, root);
                    } else if (rank.worldRank() == root) {
                        world.send(buffer, 0);
                    } else {
                        world.receive(buffer, root);
                    }
                    assertThat(firstWrongWord(words))
                            .as("after a copy from %d", root)
                            .isEqualTo(-1);
                }
            }
        });
    }

    /** Does not repeat at any power of two, and three times each of its bytes still fits a byte. */
    private static long pattern(long word) {
        return (word * 0x9E3779B97F4A7C15L) & 0x3F3F3F3F3F3F3F3FL;
    }

    private static long firstWrongWord(MemorySegment words) {
        for (long word = 0; word < WORDS; word++) {
            if (words.getAtIndex(JAVA_LONG, word) != 3 * pattern(word)) {
                return word;
            }
        }
        return -1;
    }
}

package dev.muster.cpu.internal.reduce;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Runs a kernel on memory of its own until the JIT has compiled it, which shows in its speed. */
final class KernelTrainer {
    /** A kernel that has not become fast by then is one that this JVM or processor cannot vectorise. */
    private static final Duration LIMIT = Duration.ofSeconds(10);

    /** Leaves the core to the compiler. It drops a queued method that nobody has called for 50 ms. */
    private static final Duration PAUSE = Duration.ofMillis(5);

    /** The rounds that take a kernel past the thresholds at which HotSpot compiles it. */
    private static final int EAGER_ROUNDS = 100;

    /** A compiled kernel takes far less than a nanosecond for each byte of such a run, and any other far more. */
    private static final int TIMED_BYTES = 512;

    private static final int TIMED_CALLS = 4;

    /** The first compiled code often fails on some kind of segment, and is replaced. So speed has to last this long. */
    private static final int FAST_ROUNDS = 12;

    private static final int MEMORY_BYTES = KernelScratch.BLOCK_BYTES;

    private final KernelSpec spec;
    private final ReduceKernel kernel;
    private final KernelScratch scratch = new KernelScratch();
    private final ScalarReducer scalar = new ScalarReducer();
    private final MemorySegment heap;

    private KernelTrainer(KernelSpec spec, ReduceKernel kernel) {
        this.spec = spec;
        this.kernel = kernel;
        heap = HeapOperands.allocate(spec.type(), MEMORY_BYTES);
    }

    /** Returns whether the kernel has become faster than scalar code. */
    static boolean train(KernelSpec spec, ReduceKernel kernel) {
        try (Arena confined = Arena.ofConfined()) {
            // Compiled code is thrown away when it meets a kind of segment that it has not seen, so it sees them all.
            List<MemorySegment> kinds =
                    List.of(Arena.ofAuto().allocate(MEMORY_BYTES), confined.allocate(MEMORY_BYTES), mapped(confined));
            return new KernelTrainer(spec, kernel).train(kinds);
        }
    }

    private static MemorySegment mapped(Arena arena) {
        try (FileChannel file = FileChannel.open(
                Files.createTempFile("muster-kernel", null),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE)) {
            file.write(ByteBuffer.allocate(MEMORY_BYTES));
            return file.map(FileChannel.MapMode.READ_WRITE, 0, MEMORY_BYTES, arena);
        } catch (IOException e) {
            System.getLogger("dev.muster").log(Level.DEBUG, "Kernels are warmed up without mapped memory", e);
            return arena.allocate(MEMORY_BYTES);
        }
    }

    private boolean train(List<MemorySegment> kinds) {
        long start = System.nanoTime();
        int fastRounds = 0;
        for (int round = 0; System.nanoTime() - start < LIMIT.toNanos(); round++) {
            MemorySegment memory = kinds.get(round % kinds.size());
            run(memory, MEMORY_BYTES, 1);
            run(memory, VectorSupport.vectorBytes(), TIMED_CALLS);
            if (spec.role() == KernelSpec.Role.ONLY) {
                run(memory, round % 2 * VectorSupport.vectorBytes() + 8, 2 * TIMED_CALLS);
            }
            long nanos = run(memory, TIMED_BYTES, TIMED_CALLS);
            fastRounds = nanos < TIMED_CALLS * TIMED_BYTES && nanos < runScalar(memory) ? fastRounds + 1 : 0;
            if (fastRounds == FAST_ROUNDS) {
                return true;
            }
            if (fastRounds == 0 && round >= EAGER_ROUNDS && round % 4 == 0) {
                LockSupport.parkNanos(PAUSE.toNanos());
            }
        }
        System.getLogger("dev.muster").log(Level.DEBUG, "Scalar code stays in use for {0}", spec);
        return false;
    }

    private long run(MemorySegment memory, int bytes, int calls) {
        MemorySegment left = spec.isOnHeap(HeapOperands.LEFT) ? heap : memory;
        MemorySegment right = spec.isOnHeap(HeapOperands.RIGHT) ? heap : memory;
        MemorySegment result = spec.isOnHeap(HeapOperands.RESULT) ? heap : memory;
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            kernel.combine(left, 0, right, 0, result, 0, bytes, 2, scratch);
        }
        return System.nanoTime() - start;
    }

    private long runScalar(MemorySegment memory) {
        MemorySegment[] sources = {memory, memory};
        long[] offsets = new long[2];
        long start = System.nanoTime();
        for (int call = 0; call < TIMED_CALLS; call++) {
            scalar.reduce(spec.type(), spec.op(), sources, offsets, 2, memory, 0, TIMED_BYTES);
        }
        return System.nanoTime() - start;
    }
}

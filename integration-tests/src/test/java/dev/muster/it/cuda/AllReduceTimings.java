package dev.muster.it.cuda;

import static dev.muster.memory.MemoryKind.CUDA;
import static dev.muster.memory.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.LongStream;

/**
 * The times of one kind of all-reduce at each size, with ranks as threads. Unless a variant says otherwise it is a bf16
 * sum, out of place, of registered memory, replayed in a graph. {@code LARGEST} and {@code CALLS} are those of the bundle.
 *
 * @param settings variables that are set beside the environment's
 */
record AllReduceTimings(int ranks, Map<String, String> settings, Set<Variant> variants) {
    static final List<Long> SIZES = LongStream.iterate(
                    4096, bytes -> bytes <= number("LARGEST", 256 << 20), bytes -> 4 * bytes)
            .boxed()
            .toList();

    private static final int REPEATS = 3;

    /** The data repeats after so many elements, and its sums are whole numbers that bf16 holds. */
    private static final int PERIOD = 7;

    enum Variant {
        /** Every rank copies its own buffer, which is the least that an all-reduce has to move. */
        COPY,
        STAGED,
        IN_PLACE,
        /** Each call is enqueued, and none is in a graph. */
        ENQUEUED,
        FP32,
        NCCL
    }

    static AllReduceTimings of(int ranks, Variant... variants) {
        return new AllReduceTimings(ranks, Map.of(), Set.of(variants));
    }

    private static long number(String variable, long otherwise) {
        return Long.parseLong(System.getenv().getOrDefault(variable, "" + otherwise));
    }

    AllReduceTimings with(String setting, Object value) {
        Map<String, String> more = new HashMap<>(settings);
        more.put(setting, value.toString());
        return new AllReduceTimings(ranks, more, variants);
    }

    /** Packets serve only as far as the lanes have room, and one shot takes over from there. */
    AllReduceTimings inPackets() {
        return inOneShot().with("MUSTER_CUDA_PACKET_BYTES", 1 << 30);
    }

    AllReduceTimings inOneShot() {
        return with("MUSTER_CUDA_PACKET_BYTES", 0).with("MUSTER_CUDA_ONE_SHOT_BYTES", Integer.MAX_VALUE);
    }

    AllReduceTimings inTwoShots() {
        return inOneShot().with("MUSTER_CUDA_ONE_SHOT_BYTES", 0);
    }

    /** Returns the microseconds per call at each of {@link #SIZES}, on rank 0: the median of a few batches of calls. */
    double[] measure() {
        System.out.println("starting " + this);
        Map<String, String> variables = new HashMap<>(System.getenv());
        variables.putAll(settings);
        JoinOptions options = JoinOptions.builder()
                .environment(variables)
                .backend(variants.contains(Variant.NCCL) ? "nccl" : "cuda-ipc")
                .build();
        return Simulation.of(ranks).with(options).call(this::measure).getFirst();
    }

    private double[] measure(Rank rank) {
        DataType type = variants.contains(Variant.FP32) ? DataType.FP32 : DataType.BF16;
        Communicator group = rank.world(CUDA);
        Buffer source = rank.allocate(CUDA, type, SIZES.getLast() / type.bytes());
        Buffer destination = rank.allocate(CUDA, type, source.count());
        fill(rank.device(CUDA), source, i -> 1 + i % PERIOD + rank.worldRank());
        if (!variants.contains(Variant.STAGED)) {
            group.register(source);
            group.register(destination);
        }
        try (EngineCuda engine = new EngineCuda(rank)) {
            return SIZES.stream()
                    .mapToLong(bytes -> bytes / type.bytes())
                    .mapToDouble(count -> measure(rank, engine, source.slice(0, count), destination.slice(0, count)))
                    .toArray();
        }
    }

    private double measure(Rank rank, EngineCuda engine, Buffer source, Buffer destination) {
        Communicator group = rank.world(CUDA);
        Buffer input = variants.contains(Variant.IN_PLACE) ? destination : source;
        Runnable call = variants.contains(Variant.COPY)
                ? () -> engine.stream().copy(source, destination)
                : () -> group.on(engine.stream()).allReduce(input, destination, SUM);
        rank.device(CUDA).copy(source, destination);
        rank.world().barrier();
        call.run();
        engine.synchronize();
        if (!variants.contains(Variant.COPY)) {
            check(rank.device(CUDA), destination);
        }
        long calls = Math.clamp((1L << 30) / source.byteSize(), 1, number("CALLS", 100));
        Runnable batch = () -> LongStream.range(0, calls).forEach(_ -> call.run());
        // While one thread captures, no other may wait in the driver.
        rank.world().barrier();
        Runnable timed = variants.contains(Variant.ENQUEUED) ? batch : engine.capture(batch);
        double[] micros = new double[1 + REPEATS];
        for (int i = 0; i < micros.length; i++) {
            rank.world().barrier();
            long start = System.nanoTime();
            timed.run();
            engine.synchronize();
            micros[i] = (System.nanoTime() - start) / 1e3 / calls;
        }
        group.check();
        rank.world().barrier();
        // The first batch only warms up.
        return Arrays.stream(micros).skip(1).sorted().toArray()[REPEATS / 2];
    }

    /** Uploads whole periods once, and doubles them on the GPU. */
    private static void fill(Device device, Buffer buffer, IntUnaryOperator valueAt) {
        Buffer start = onHost(buffer.type(), (int) Math.min(buffer.count(), 128 * PERIOD), valueAt);
        device.copy(start, 0, buffer, 0, start.count());
        for (long done = start.count(); done < buffer.count(); done *= 2) {
            device.copy(buffer, 0, buffer, done, Math.min(done, buffer.count() - done));
        }
    }

    /** Compares the end of a sum, which held this rank's source before the call. */
    private void check(Device device, Buffer sum) {
        int count = 1024;
        int first = (int) sum.count() - count;
        Buffer found = onHost(sum.type(), count, _ -> 0);
        device.copy(sum, first, found, 0, count);
        Buffer expected = onHost(sum.type(), count, i -> ranks * (1 + (first + i) % PERIOD) + ranks * (ranks - 1) / 2);
        assertThat(found.segment().mismatch(expected.segment()))
                .as("the first wrong byte at the end of %s", sum)
                .isEqualTo(-1);
    }

    private static Buffer onHost(DataType type, int count, IntUnaryOperator valueAt) {
        float[] floats = new float[count];
        short[] halves = new short[count];
        for (int i = 0; i < count; i++) {
            floats[i] = valueAt.applyAsInt(i);
            halves[i] = (short) (Float.floatToRawIntBits(floats[i]) >> 16);
        }
        return type == DataType.FP32 ? Buffer.wrap(floats) : Buffer.wrap(MemorySegment.ofArray(halves), type);
    }
}

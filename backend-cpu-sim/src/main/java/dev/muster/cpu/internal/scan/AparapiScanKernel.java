package dev.muster.cpu.internal.scan;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.muster.memory.Buffer;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.StateShape;
import dev.muster.scan.StateShape.Form;
import dev.muster.scan.Steps;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The {@code aparapi} kernel. Aparapi reads only arrays, so steps pass through those of an {@link AparapiLaneKernel} a
 * block at a time, and the lanes carry the state from one block to the next.
 */
final class AparapiScanKernel implements ScanKernel {
    /** 16 MiB of transitions: long enough to hide a launch, and small beside the sequence. */
    static final int BLOCK_ELEMENTS = 1 << 22;

    private final AparapiRuntime runtime;
    private final AparapiLaneKernel kernel;
    private final int blockElements;

    /** The half of each lane that holds its current value. */
    private int half;

    /** Where each head's steps are in a buffer, counted in matrices or vectors. */
    @FunctionalInterface
    private interface Order {
        long index(int head, long turn);
    }

    private record Stream(Buffer buffer, Order order) {}

    AparapiScanKernel(AparapiRuntime runtime, int blockElements) {
        this.runtime = runtime;
        this.blockElements = blockElements;
        kernel = runtime.kernel();
    }

    @Override
    public String description() {
        return runtime.description();
    }

    @Override
    public void scan(Steps steps, Buffer state) {
        int lanes = stateLanes(steps.shape());
        prepare(steps.shape(), lanes, lanes, true);
        loadLanes(state);
        run(steps, stream(steps, steps.transitions()), stream(steps, steps.offsets()), stream(steps, steps.states()));
        storeLanes(0, lanes, state);
    }

    /** The lanes of the state and of the product share one pass over the transitions. */
    @Override
    public void reduce(Steps steps, Buffer transition, Buffer offset) {
        int lanes = stateLanes(steps.shape());
        int dimension = steps.shape().dimension();
        prepare(steps.shape(), lanes + dimension, lanes, true);
        setIdentity(lanes);
        run(steps, stream(steps, steps.transitions()), stream(steps, steps.offsets()), null);
        storeLanes(0, lanes, offset);
        layOutValues(steps.shape().form() == Form.VECTOR);
        storeLanes(lanes, dimension, transition);
    }

    @Override
    public void multiply(Steps steps, Buffer products) {
        int dimension = steps.shape().dimension();
        prepare(steps.shape(), dimension, dimension, true);
        layOutValues(steps.shape().form() == Form.VECTOR);
        setIdentity(0);
        run(steps, stream(steps, steps.transitions()), null, inTurns(steps, products));
    }

    @Override
    public void correct(Steps steps, Buffer products, Buffer start) {
        int lanes = stateLanes(steps.shape());
        prepare(steps.shape(), lanes, lanes, false);
        loadLanes(start);
        Stream states = stream(steps, steps.states());
        run(steps, inTurns(steps, products), states, states);
    }

    private static int stateLanes(StateShape shape) {
        return shape.form() == Form.MATRIX ? shape.dimension() : 1;
    }

    private static Stream stream(Steps steps, Buffer buffer) {
        return new Stream(buffer, steps::index);
    }

    private static Stream inTurns(Steps steps, Buffer products) {
        return new Stream(products, (head, turn) -> head * steps.count() + turn);
    }

    private void prepare(StateShape shape, int lanesPerHead, int valueLanes, boolean carries) {
        int dimension = shape.dimension();
        kernel.lanes = atLeast(kernel.lanes, 2L * shape.heads() * lanesPerHead * dimension);
        Arrays.fill(kernel.lanes, 0);
        half = 0;
        kernel.dimension = dimension;
        kernel.heads = shape.heads();
        kernel.lanesPerHead = lanesPerHead;
        kernel.valueLanes = valueLanes;
        kernel.carries = carries ? 1 : 0;
        kernel.innerStride = shape.form() == Form.MATRIX ? dimension : 1;
        kernel.outerStride = shape.form() == Form.MATRIX ? 1 : dimension;
        layOutValues(false);
    }

    private void layOutValues(boolean lanesAreColumns) {
        kernel.laneStride = lanesAreColumns ? 1 : kernel.dimension;
        kernel.elementStride = lanesAreColumns ? kernel.dimension : 1;
    }

    private void run(Steps steps, Stream transitions, @Nullable Stream addends, @Nullable Stream results) {
        int matrix = kernel.dimension * kernel.dimension;
        int value = kernel.valueLanes * kernel.dimension;
        // An even number of turns leaves each lane in the half where the next block looks for it.
        long block = Math.max(2, blockElements / steps.shape().transitionCount() / 2 * 2);
        for (long first = 0; first < steps.count(); first += block) {
            kernel.turns = (int) Math.min(block, steps.count() - first);
            kernel.transitions = atLeast(kernel.transitions, (long) kernel.heads * kernel.turns * matrix);
            kernel.values = atLeast(kernel.values, (long) kernel.heads * kernel.turns * value);
            copyBlock(transitions, first, kernel.transitions, matrix, true);
            if (addends == null) {
                Arrays.fill(kernel.values, 0);
            } else {
                copyBlock(addends, first, kernel.values, value, true);
            }
            runtime.execute();
            if (results != null) {
                copyBlock(results, first, kernel.values, value, false);
            }
            half = kernel.turns % 2;
        }
    }

    private void copyBlock(Stream stream, long first, float[] array, int count, boolean toArray) {
        MemorySegment segment = stream.buffer().segment();
        for (int head = 0; head < kernel.heads; head++) {
            for (int turn = 0; turn < kernel.turns; turn++) {
                long offset = stream.order().index(head, first + turn) * count * Float.BYTES;
                int at = (head * kernel.turns + turn) * count;
                if (toArray) {
                    MemorySegment.copy(segment, JAVA_FLOAT_UNALIGNED, offset, array, at, count);
                } else {
                    MemorySegment.copy(array, at, segment, JAVA_FLOAT_UNALIGNED, offset, count);
                }
            }
        }
    }

    private int startOf(int head, int lane) {
        return (2 * (head * kernel.lanesPerHead + lane) + half) * kernel.dimension;
    }

    private void setIdentity(int firstLane) {
        for (int head = 0; head < kernel.heads; head++) {
            for (int i = 0; i < kernel.dimension; i++) {
                kernel.lanes[startOf(head, firstLane + i) + i] = 1;
            }
        }
    }

    private void loadLanes(Buffer state) {
        for (int head = 0; head < kernel.heads; head++) {
            for (int lane = 0; lane < kernel.lanesPerHead; lane++) {
                long offset = ((long) head * kernel.lanesPerHead + lane) * kernel.dimension * Float.BYTES;
                MemorySegment.copy(
                        state.segment(),
                        JAVA_FLOAT_UNALIGNED,
                        offset,
                        kernel.lanes,
                        startOf(head, lane),
                        kernel.dimension);
            }
        }
    }

    private void storeLanes(int firstLane, int count, Buffer destination) {
        MemorySegment segment = destination.segment();
        for (int head = 0; head < kernel.heads; head++) {
            for (int lane = 0; lane < count; lane++) {
                long start = (long) head * count * kernel.dimension + (long) lane * kernel.laneStride;
                for (int j = 0; j < kernel.dimension; j++) {
                    float element = kernel.lanes[startOf(head, firstLane + lane) + j];
                    segment.setAtIndex(JAVA_FLOAT_UNALIGNED, start + (long) j * kernel.elementStride, element);
                }
            }
        }
    }

    private static float[] atLeast(float[] array, long length) {
        if (length > Integer.MAX_VALUE / Float.BYTES) {
            throw new IllegalArgumentException("this scan needs " + length
                    + " elements in one array, more than Aparapi can pass; scan fewer heads at a time");
        }
        return array.length >= length ? array : new float[(int) length];
    }

    @Override
    public void close() {
        runtime.close();
    }
}

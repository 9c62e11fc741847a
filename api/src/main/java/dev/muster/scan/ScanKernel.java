package dev.muster.scan;

import dev.muster.memory.Buffer;

/**
 * The arithmetic of a scan within one rank, on the host.
 *
 * <p>Steps whose starting state is known need only {@link #scan}. Others are first summarised as the one step that has
 * the same effect. With block fusion that is {@link #reduce}, and {@code scan} follows once the starting state is
 * known. Without, it is {@code scan} from zero and {@link #multiply}, and {@link #correct} follows.
 *
 * <p>A state is laid out as {@code [head][element]}, a transition as {@code [head][D][D]}, and products as {@code
 * [head][turn][D][D]}, in the order in which the steps are taken. The caller sees to it that there is at least one
 * step, and that buffers are fp32, large enough and apart. A call has finished when it returns. One thread uses a
 * kernel at a time.
 */
public interface ScanKernel extends AutoCloseable {
    /** Says in a phrase what does the arithmetic, such as the width of the vectors or the OpenCL device. */
    String description();

    /** Takes the steps from {@code state}, storing each step's state, and leaves the last one in {@code state}. */
    void scan(Steps steps, Buffer state);

    /** Gives the transition and offset of the one step that equals all of these, and stores nothing for each step. */
    void reduce(Steps steps, Buffer transition, Buffer offset);

    /** Stores, for each step, the transition that leads from the starting state to its own. */
    void multiply(Steps steps, Buffer products);

    /** Adds to each stored state, which was scanned from zero, what its product makes of the starting state. */
    void correct(Steps steps, Buffer products, Buffer start);

    /** Releases what the kernel holds outside the heap. */
    @Override
    void close();
}

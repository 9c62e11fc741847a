package dev.muster.cpu.internal.scan;

import com.aparapi.Kernel;
import com.aparapi.device.Device;
import com.aparapi.device.JavaDevice;
import com.aparapi.device.OpenCLDevice;
import java.util.List;

/**
 * The code that Aparapi translates to OpenCL, or runs on its thread pool. It translates bytecode, so {@link #run} uses
 * nothing but primitive fields, arrays and simple loops.
 *
 * <p>Each row of a matrix state evolves apart from the others, and so does each column of a product that acts on
 * vectors. Such a run of D elements is a <em>lane</em>. One work item takes one lane through a block of steps, so no
 * item reads what another writes and there are no barriers.
 */
final class AparapiLaneKernel extends Kernel {
    /** {@code [head][turn][D][D]}. */
    float[] transitions = new float[1];

    /** {@code [head][turn][valueLanes * D]}: what each step adds, overwritten by its result. */
    float[] values = new float[1];

    /** {@code [head][lane][2][D]}: each lane before and after a step, in alternating halves. */
    float[] lanes = new float[1];

    int dimension;
    int heads;
    int lanesPerHead;
    int turns;

    /** The number of a head's lanes, from the first on, that read and write {@link #values}. */
    int valueLanes;

    /** 1 if each step starts from the result of the one before; 0 if all start from the same lanes. */
    int carries;

    /** The distances between neighbouring lanes and between a lane's elements: D and 1 for rows, 1 and D for columns. */
    int laneStride;

    int elementStride;

    /** The distances in a transition along the sum and along the result. */
    int innerStride;

    int outerStride;

    private final List<OpenCLDevice> allowed;

    /** Creates a kernel that runs on one of the {@code allowed} devices, or else on the pool. */
    AparapiLaneKernel(List<OpenCLDevice> allowed) {
        this.allowed = allowed;
    }

    @Override
    public boolean isAllowDevice(Device device) {
        return allowed.contains(device) || device.equals(JavaDevice.THREAD_POOL);
    }

    @Override
    public void run() {
        int item = getGlobalId();
        if (item < heads * lanesPerHead) {
            int head = item / lanesPerHead;
            int lane = item - head * lanesPerHead;
            for (int turn = 0; turn < turns; turn++) {
                int step = head * turns + turn;
                int current = (turn * carries) % 2;
                int before = (2 * item + current) * dimension;
                int after = (2 * item + 1 - current) * dimension;
                for (int j = 0; j < dimension; j++) {
                    int weights = step * dimension * dimension + j * outerStride;
                    float sum = 0f;
                    for (int k = 0; k < dimension; k++) {
                        sum += lanes[before + k] * transitions[weights + k * innerStride];
                    }
                    if (lane < valueLanes) {
                        int value = step * valueLanes * dimension + lane * laneStride + j * elementStride;
                        sum += values[value];
                        values[value] = sum;
                    }
                    lanes[after + j] = sum;
                }
            }
        }
    }
}

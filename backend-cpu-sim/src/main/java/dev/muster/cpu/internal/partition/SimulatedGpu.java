package dev.muster.cpu.internal.partition;

import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.Gpu;
import dev.muster.partition.PartitionedStreams;
import dev.muster.partition.SmConstraints;
import dev.muster.provider.UnavailableException;
import java.util.ArrayList;
import java.util.List;

/**
 * Grants SMs as the CUDA driver does: a split rounds its one part up, and leaves a remainder of any size. Only the
 * counts are simulated; every stream is a thread like any other.
 */
final class SimulatedGpu implements PartitionedStreams {
    private final Device device;
    private final Gpu gpu;
    private final SmConstraints constraints;
    private final List<DeviceStream> streams = new ArrayList<>();

    SimulatedGpu(Device device, Gpu gpu, SmConstraints constraints) {
        this.device = device;
        this.gpu = gpu;
        this.constraints = constraints;
    }

    @Override
    public int smCount() {
        return gpu.smCount();
    }

    /** SMs that are to stay idle go first, by splitting off what both sides need. Decode is the remainder of that. */
    @Override
    public DivisionStreams split(int prefillSms, int decodeSms) {
        int prefill = constraints.roundUp(prefillSms);
        int both = Math.min(constraints.roundUp(prefill + decodeSms), smCount());
        if (prefill >= both) {
            throw new UnavailableException("the driver rounds " + prefillSms + " SMs for prefill up to " + prefill
                    + ", which leaves decode none of " + gpu + "; give prefill at most "
                    + (smCount() - 1) / constraints.multiple() * constraints.multiple());
        }
        return new DivisionStreams(newStream(), prefill, newStream(), both - prefill);
    }

    private DeviceStream newStream() {
        streams.add(device.newStream());
        return streams.getLast();
    }

    @Override
    public void close() {
        streams.forEach(DeviceStream::close);
    }
}

package dev.muster;

import dev.muster.memory.Device;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.partition.Division;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.PartitionPlan;
import dev.muster.partition.PartitionedStreams;
import dev.muster.provider.UnavailableException;
import java.util.ArrayList;
import java.util.List;

/**
 * One rank's prefill and decode streams for each division of its {@link PartitionPlan}, from {@link Rank#partitions}.
 * The rank closes them.
 *
 * {@snippet :
 * DivisionStreams streams = partitions.switchTo(partitions.plan().chooseDivision(hasPrefill, decodeBatchSize));
 * decodeGroup.on(streams.decode()).allReduce(hidden, ReduceOp.SUM);
 * }
 *
 * <p>Safe for concurrent use. A switch orders only the work that was enqueued before it, so an engine enqueues and
 * switches on one thread, or under one lock.
 */
public final class Partitions {
    private final PartitionPlan plan;
    private final List<DivisionStreams> divisions;
    private volatile int current;

    Partitions(PartitionPlan plan, PartitionedStreams gpu, Device device) {
        int sms = gpu.smCount();
        if (sms != plan.gpu().smCount()) {
            throw new UnavailableException("the partitions were planned for " + plan.gpu()
                    + ", but this rank's GPU has " + sms + " SMs; name the GPU that is there");
        }
        List<DivisionStreams> all = new ArrayList<>();
        for (Division division : plan.divisions().subList(1, plan.divisions().size() - 1)) {
            all.add(gpu.split(division.prefillSms(), division.decodeSms()));
        }
        all.addFirst(new DivisionStreams(device.newStream(), sms, device.newStream(), 0));
        all.addLast(new DivisionStreams(device.newStream(), 0, device.newStream(), sms));
        this.plan = plan;
        divisions = List.copyOf(all);
    }

    /** Returns the plan, which chooses among the divisions. */
    public PartitionPlan plan() {
        return plan;
    }

    /** Returns the streams of each division, in the plan's order: the first and the last have the whole GPU. */
    public List<DivisionStreams> divisions() {
        return divisions;
    }

    /** Returns the index of the current division, which is 0 at first. */
    public int currentIndex() {
        return current;
    }

    /** Returns the streams that new work belongs on. */
    public DivisionStreams current() {
        return divisions.get(current);
    }

    /**
     * Makes a division the current one, and returns its streams without waiting. Both of them hold back new work until
     * both streams of the division before have run what they have now: that work's results are then ready, and the SMs,
     * which different divisions have in common, are free.
     */
    public synchronized DivisionStreams switchTo(int index) {
        if (index < 0 || index >= divisions.size()) {
            throw new IllegalArgumentException(
                    "there is no division " + index + "; the divisions are 0 to " + (divisions.size() - 1));
        }
        DivisionStreams next = divisions.get(index);
        if (index != current) {
            for (DeviceStream old : streamsOf(current())) {
                try (DeviceEvent drained = old.record()) {
                    streamsOf(next).forEach(stream -> stream.waitFor(drained));
                }
            }
            current = index;
        }
        return next;
    }

    /**
     * Waits for all that is enqueued on any division, then throws and forgets the failures that the streams keep, as
     * {@link DeviceStream#synchronize} does. The first is thrown, with the others suppressed.
     */
    public void synchronize() {
        List<DeviceStream> streams = divisions.stream()
                .flatMap(division -> streamsOf(division).stream())
                .toList();
        // A stream's failure is cleared only after all streams have had the chance to pass it on.
        for (DeviceStream stream : streams) {
            try (DeviceEvent drained = stream.record()) {
                drained.synchronize();
            }
        }
        List<RuntimeException> failures = new ArrayList<>();
        for (DeviceStream stream : streams) {
            try {
                stream.synchronize();
            } catch (RuntimeException e) {
                failures.add(e);
            }
        }
        if (!failures.isEmpty()) {
            failures.stream().distinct().skip(1).forEach(failures.getFirst()::addSuppressed);
            throw failures.getFirst();
        }
    }

    private static List<DeviceStream> streamsOf(DivisionStreams division) {
        return List.of(division.prefill(), division.decode());
    }
}

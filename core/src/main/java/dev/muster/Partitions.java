package dev.muster;

import dev.muster.memory.Device;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.partition.Division;
import dev.muster.partition.PartitionPlan;
import dev.muster.partition.PartitionedStreams;
import dev.muster.partition.StreamGroup;
import dev.muster.provider.UnavailableException;
import java.util.ArrayList;
import java.util.List;

/**
 * One rank's prefill and decode streams for each group of its {@link PartitionPlan}, from {@link Rank#partitions}. The
 * rank closes them.
 *
 * {@snippet :
 * StreamGroup streams = partitions.switchTo(partitions.plan().chooseGroup(hasPrefill, decodeBatchSize));
 * decodeGroup.on(streams.decode()).allReduce(hidden, hidden, ReduceOp.SUM);
 * }
 *
 * <p>Safe for concurrent use. A switch orders only the work that was enqueued before it, so an engine enqueues and
 * switches on one thread, or under one lock.
 */
public final class Partitions {
    private final PartitionPlan plan;
    private final List<StreamGroup> groups;
    private volatile int current;

    Partitions(PartitionPlan plan, PartitionedStreams gpu, Device device) {
        int sms = gpu.smCount();
        if (sms != plan.gpu().smCount()) {
            throw new UnavailableException("the partitions were planned for " + plan.gpu()
                    + ", but this rank's GPU has " + sms + " SMs; name the GPU that is there");
        }
        List<StreamGroup> all = new ArrayList<>();
        for (Division division : plan.groups().subList(1, plan.groups().size() - 1)) {
            all.add(gpu.split(division.prefillSms(), division.decodeSms()));
        }
        all.addFirst(new StreamGroup(device.newStream(), sms, device.newStream(), 0));
        all.addLast(new StreamGroup(device.newStream(), 0, device.newStream(), sms));
        this.plan = plan;
        groups = List.copyOf(all);
    }

    /** Returns the plan, which chooses among the groups. */
    public PartitionPlan plan() {
        return plan;
    }

    /** Returns the groups in the plan's order: the whole GPU for prefill, the divisions, the whole GPU for decode. */
    public List<StreamGroup> groups() {
        return groups;
    }

    /** Returns the index of the current group, which is 0 at first. */
    public int currentIndex() {
        return current;
    }

    /** Returns the group that new work belongs on. */
    public StreamGroup current() {
        return groups.get(current);
    }

    /**
     * Makes a group the current one, and returns it without waiting. Both of its streams hold back new work until both
     * streams of the group before have run what they have now: that work's results are then ready, and the SMs, which
     * different groups have in common, are free.
     */
    public synchronized StreamGroup switchTo(int index) {
        if (index < 0 || index >= groups.size()) {
            throw new IllegalArgumentException(
                    "there is no group " + index + "; the groups are 0 to " + (groups.size() - 1));
        }
        StreamGroup next = groups.get(index);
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
     * Waits for all that is enqueued on any group, then throws and forgets the failures that the streams keep, as {@link
     * DeviceStream#synchronize} does. The first is thrown, with the others suppressed.
     */
    public void synchronize() {
        List<DeviceStream> streams =
                groups.stream().flatMap(group -> streamsOf(group).stream()).toList();
        // No failure is forgotten before all streams have had the chance to hand it on.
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

    private static List<DeviceStream> streamsOf(StreamGroup group) {
        return List.of(group.prefill(), group.decode());
    }
}

package dev.muster.internal.call;

import dev.muster.collective.Capabilities;
import dev.muster.memory.Device;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A group as one member sees it once the backend is chosen.
 *
 * @param id tells this group from all others of the job, those of the same name included; the same on all members
 * @param members the world ranks, in group order
 * @param rank this member's position among them
 * @param recorded whether flight recordings show the group's calls
 */
public record GroupInfo(
        String name,
        String id,
        List<Integer> members,
        int rank,
        String backend,
        Capabilities capabilities,
        Device device,
        Duration timeout,
        boolean recorded) {
    public int size() {
        return members.size();
    }

    /** Returns this group with those promises that pass a test. */
    public GroupInfo promising(Predicate<Capabilities.Property> promised) {
        Capabilities.Builder changed = Capabilities.builder();
        capabilities.types().forEach(changed::types);
        capabilities.reductions().forEach(changed::reductions);
        capabilities.limits().forEach(changed::limits);
        Stream.of(Capabilities.Property.values()).filter(promised).forEach(changed::properties);
        return new GroupInfo(name, id, members, rank, backend, changed.build(), device, timeout, recorded);
    }

    public boolean promises(Capabilities.Property property) {
        return capabilities.properties().contains(property);
    }

    int worldRank() {
        return members.get(rank);
    }

    @Override
    public String toString() {
        return "group '" + name + "' on rank " + worldRank();
    }
}

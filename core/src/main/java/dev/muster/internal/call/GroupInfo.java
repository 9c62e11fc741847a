package dev.muster.internal.call;

import dev.muster.collective.Capabilities;
import dev.muster.memory.Device;
import java.time.Duration;
import java.util.List;

/**
 * A group as one member sees it once the backend is chosen.
 *
 * @param members the world ranks, in group order
 * @param rank this member's position among them
 */
public record GroupInfo(
        String name,
        List<Integer> members,
        int rank,
        String backend,
        Capabilities capabilities,
        Device device,
        Duration timeout) {

    public int size() {
        return members.size();
    }

    /** Returns this group with one more promise. */
    public GroupInfo promising(Capabilities.Property property) {
        Capabilities.Builder more = Capabilities.builder().properties(property);
        capabilities.types().forEach(more::types);
        capabilities.reductions().forEach(more::reductions);
        capabilities.properties().forEach(more::properties);
        capabilities.limits().forEach(more::limits);
        return new GroupInfo(name, members, rank, backend, more.build(), device, timeout);
    }

    int worldRank() {
        return members.get(rank);
    }

    @Override
    public String toString() {
        return "group '" + name + "' on rank " + worldRank();
    }
}

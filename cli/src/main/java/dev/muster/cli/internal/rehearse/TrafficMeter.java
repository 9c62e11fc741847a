package dev.muster.cli.internal.rehearse;

import dev.muster.CallListener;
import dev.muster.Communicator;
import dev.muster.collective.Operation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Adds up one rank's calls by communicator. Safe for concurrent use. */
final class TrafficMeter implements CallListener {
    private final Map<String, Communicator> groups = new LinkedHashMap<>();
    private final Map<String, Total> totals = new HashMap<>();

    private record Total(long calls, long bytes, long nanos) {
        Total plus(Total other) {
            return new Total(calls + other.calls, bytes + other.bytes, nanos + other.nanos);
        }
    }

    /** Adds a group to those that are reported, along with its copies for prefill and decode. */
    synchronized void describe(Communicator group) {
        groups.put(group.name(), group);
    }

    @Override
    public synchronized void completed(String group, Operation operation, long bytes, long nanos) {
        totals.merge(group, new Total(1, bytes, nanos), Total::plus);
    }

    synchronized List<GroupTraffic> traffic() {
        List<GroupTraffic> traffic = new ArrayList<>();
        for (String prefix : List.of("", Rehearsal.PREFILL + "/", Rehearsal.DECODE + "/")) {
            groups.forEach((name, group) -> {
                Total total = totals.get(prefix + name);
                if (total != null) {
                    traffic.add(new GroupTraffic(
                            prefix + name, group.size(), group.backend(), total.calls, total.bytes, total.nanos));
                }
            });
        }
        return traffic;
    }
}

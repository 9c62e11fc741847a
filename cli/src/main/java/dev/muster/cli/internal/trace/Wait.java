package dev.muster.cli.internal.trace;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** The part of a call that a rank spent waiting for another rank to begin its own. */
record Wait(RecordedCall call, int forRank, long nanos) {
    /** Returns the waits of all calls. That of a collective call is for the member that began last. */
    static List<Wait> in(Timeline timeline) {
        List<Wait> waits = new ArrayList<>();
        for (List<RecordedCall> parts : timeline.collectives()) {
            RecordedCall last = Collections.max(parts, Comparator.comparingLong(RecordedCall::start));
            parts.forEach(part -> add(part, last, waits));
        }
        addExchanges(timeline, waits);
        return waits;
    }

    /**
     * A send or a receive waited for the first exchange that its peer began with this rank while it ran, if there was
     * one.
     */
    private static void addExchanges(Timeline timeline, List<Wait> waits) {
        record Route(String groupId, int rank, int peer) {}
        Map<Route, NavigableMap<Long, RecordedCall>> byStart = new HashMap<>();
        List<RecordedCall> exchanges =
                timeline.calls().stream().filter(call -> call.peer() >= 0).toList();
        for (RecordedCall call : exchanges) {
            byStart.computeIfAbsent(new Route(call.groupId(), call.rank(), call.peer()), _ -> new TreeMap<>())
                    .put(call.start(), call);
        }
        for (RecordedCall call : exchanges) {
            var theirs = byStart.getOrDefault(new Route(call.groupId(), call.peer(), call.rank()), new TreeMap<>())
                    .higherEntry(call.start());
            if (theirs != null && theirs.getKey() < call.end()) {
                add(call, theirs.getValue(), waits);
            }
        }
    }

    private static void add(RecordedCall call, RecordedCall awaited, List<Wait> waits) {
        if (awaited.start() > call.start() && awaited.start() <= call.end()) {
            waits.add(new Wait(call, awaited.rank(), awaited.start() - call.start()));
        }
    }
}

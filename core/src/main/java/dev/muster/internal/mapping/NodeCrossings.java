package dev.muster.internal.mapping;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import java.util.ArrayList;
import java.util.List;

/** Finds the tp and cp groups that span nodes. They communicate in every layer, so the network limits their speed. */
public final class NodeCrossings {
    private static final List<Axis> LATENCY_BOUND_AXES =
            List.of(Axis.ATTENTION_TP, Axis.ATTENTION_CP, Axis.DENSE_TP, Axis.MOE_TP, Axis.VISION_TP);

    private NodeCrossings() {}

    /** Returns one warning for each such axis. */
    public static List<String> warnings(RankMap map) {
        List<String> warnings = new ArrayList<>();
        for (Axis axis : LATENCY_BOUND_AXES) {
            if (axis == Axis.VISION_TP && map.size(Axis.VISION_DP) == 1) {
                continue; // These are attention's tp groups, which have their own warning.
            }
            if (map.size(axis) == 1 || map.nodeCount() == 1) {
                continue;
            }
            List<List<Integer>> groups = map.groups(axis);
            long crossing = groups.stream().filter(group -> crosses(map, group)).count();
            if (crossing > 0) {
                warnings.add("%s=%s%s crosses nodes in %s of %s groups; make %s divide nprocs_per_node=%s"
                        .formatted(
                                axis.key(),
                                map.size(axis),
                                map.isInferred(axis) ? " (inferred)" : "",
                                crossing,
                                groups.size(),
                                axis == Axis.ATTENTION_CP ? "tp * cp" : "tp",
                                map.ranksPerNode()));
            }
        }
        return warnings;
    }

    private static boolean crosses(RankMap map, List<Integer> group) {
        int node = map.nodeRank(group.getFirst());
        for (int i = group.size() - 1; i > 0; i--) {
            if (map.nodeRank(group.get(i)) != node) {
                return true;
            }
        }
        return false;
    }
}

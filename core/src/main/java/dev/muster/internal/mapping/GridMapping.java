package dev.muster.internal.mapping;

import dev.muster.internal.limits.Limits;
import dev.muster.internal.mapping.Factoring.Factor;
import dev.muster.internal.mapping.Factoring.Total;
import dev.muster.mapping.Axis;
import dev.muster.mapping.Layer;
import dev.muster.mapping.Mapping;
import dev.muster.mapping.MappingRequest;
import dev.muster.mapping.RankMap;
import dev.muster.mapping.RankMap.ClusterSize;
import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.util.ArrayList;
import java.util.List;

/** Fills every layer's grid with the ranks in ascending order, so that tp groups are neighbours. */
public final class GridMapping implements Mapping {
    /** Creates the planner. */
    public GridMapping() {}

    @Override
    public String name() {
        return "grid";
    }

    @Override
    public RankMap plan(MappingRequest request) {
        Total world = world(request);
        RankMap.Builder map = RankMap.builder(world.ranks());
        List<Problem> problems = new ArrayList<>();
        planNodes(request, world, map, problems);
        for (Layer layer : List.of(Layer.ATTENTION, Layer.DENSE, Layer.MOE)) {
            List<Integer> sizes = planLayer(request, layer, world, map, problems);
            if (layer == Layer.ATTENTION && !sizes.isEmpty()) {
                planLayer(request, Layer.VISION, new Total("attention tp", sizes.getFirst(), true), map, problems);
            }
        }
        if (!problems.isEmpty()) {
            throw new PlanException(problems);
        }
        return map.build();
    }

    private static Total world(MappingRequest request) {
        if (request.worldSize().isPresent()) {
            return new Total("world_size", request.worldSize().getAsInt(), true);
        }
        if (request.nodeCount().isEmpty() || request.ranksPerNode().isEmpty()) {
            return new Total("world_size", 1, false);
        }
        long ranks =
                (long) request.nodeCount().getAsInt() * request.ranksPerNode().getAsInt();
        if (ranks > Limits.MAX_WORLD_SIZE) {
            throw new PlanException(
                    "cluster.nnodes",
                    "nnodes and nprocs_per_node make " + ranks + " ranks, above the limit of " + Limits.MAX_WORLD_SIZE
                            + "; lower one of them");
        }
        return new Total("world_size", (int) ranks, true);
    }

    private static void planNodes(MappingRequest request, Total world, RankMap.Builder map, List<Problem> problems) {
        List<Factor> factors = List.of(
                new Factor("nprocs_per_node", request.ranksPerNode()), new Factor("nnodes", request.nodeCount()));
        List<Integer> sizes = new Factoring("cluster", "cluster", factors, world).resolve(problems);
        if (sizes.isEmpty()) {
            return;
        }
        long lastGpu = request.baseGpuId() + (sizes.getFirst() - 1L) * request.gpuIdStep();
        if (lastGpu > Integer.MAX_VALUE) {
            problems.add(new Problem(
                    "cluster.gpu_id_step",
                    "a node's last rank would get GPU " + lastGpu + "; lower base_gpu_id or gpu_id_step"));
        }
        map.ranksPerNode(sizes.getFirst()).gpuIds(request.baseGpuId(), request.gpuIdStep());
        if (request.worldSize().isEmpty()) {
            map.inferred(ClusterSize.WORLD_SIZE);
        }
        if (request.nodeCount().isEmpty()) {
            map.inferred(ClusterSize.NODE_COUNT);
        }
        if (request.ranksPerNode().isEmpty()) {
            map.inferred(ClusterSize.RANKS_PER_NODE);
        }
    }

    /** Returns the layer's sizes, or none if they were refused. */
    private static List<Integer> planLayer(
            MappingRequest request, Layer layer, Total total, RankMap.Builder map, List<Problem> problems) {
        List<Axis> axes = layer.axes();
        List<Factor> factors = axes.stream()
                .map(axis -> new Factor(axis.keyInLayer(), request.size(axis)))
                .toList();
        List<Integer> sizes =
                new Factoring("parallelism." + layer.key(), layer.key(), factors, total).resolve(problems);
        for (int i = 0; i < sizes.size(); i++) {
            map.size(axes.get(i), sizes.get(i));
            if (factors.get(i).size().isEmpty()) {
                map.inferred(axes.get(i));
            }
        }
        return sizes;
    }
}

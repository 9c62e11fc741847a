package dev.muster.internal.mapping;

import dev.muster.internal.limits.Limits;
import dev.muster.internal.mapping.Factorization.Factor;
import dev.muster.internal.mapping.Factorization.Total;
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
import java.util.Optional;
import java.util.OptionalInt;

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
        planPp(request, world, map, problems).ifPresent(stage -> planStage(request, stage, map, problems));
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
        List<Integer> sizes = new Factorization("cluster", "cluster", factors, world).resolve(problems);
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

    /** Returns the ranks of one pp stage, or nothing if pp was refused. Without pp, that is the world. */
    private static Optional<Total> planPp(
            MappingRequest request, Total world, RankMap.Builder map, List<Problem> problems) {
        int listed = request.ppLayers().size();
        int stages = request.size(Axis.PP).orElse(Math.max(1, listed));
        boolean inferred = listed > 0 && request.size(Axis.PP).isEmpty();
        if (listed > 0 && listed != stages) {
            problems.add(new Problem(
                    "parallelism.pp_layers",
                    "pp=" + stages + " needs one count in pp_layers for each stage, but there "
                            + (listed == 1 ? "is 1" : "are " + listed) + "; change one of them, or remove pp_layers"));
        }
        Factor pp = new Factor("pp", OptionalInt.of(stages));
        if (!divides("parallelism", inferred ? "the length of pp_layers as" : "parallelism", pp, world, problems)) {
            return Optional.empty();
        }
        map.size(Axis.PP, stages).ppLayers(request.ppLayers());
        if (inferred) {
            map.inferred(Axis.PP);
        }
        return Optional.of(stages == 1 ? world : new Total("world_size / pp", world.ranks() / stages, true));
    }

    private static void planStage(MappingRequest request, Total stage, RankMap.Builder map, List<Problem> problems) {
        List<Integer> attention = planLayer(request, Layer.ATTENTION, stage, map, problems);
        if (!attention.isEmpty()) {
            Total tp = new Total("attention tp", attention.getFirst(), true);
            Factor dcp = new Factor("dcp", request.size(Axis.ATTENTION_DCP));
            if (divides("parallelism.attention", "attention", dcp, tp, problems)) {
                map.size(Axis.ATTENTION_DCP, dcp.sizeOrOne());
            }
            planLayer(request, Layer.VISION, tp, map, problems);
        }
        planLayer(request, Layer.DENSE, stage, map, problems);
        planLayer(request, Layer.MOE, stage, map, problems);
    }

    /** Returns whether the factor divides the total, and adds a problem if it does not. */
    private static boolean divides(String key, String subject, Factor factor, Total total, List<Problem> problems) {
        List<Factor> factors = List.of(factor, new Factor("rest", OptionalInt.empty()));
        return !new Factorization(key, subject, factors, total)
                .resolve(problems)
                .isEmpty();
    }

    /** Returns the layer's sizes, or none if they were refused. */
    private static List<Integer> planLayer(
            MappingRequest request, Layer layer, Total total, RankMap.Builder map, List<Problem> problems) {
        List<Axis> axes = layer.axes();
        List<Factor> factors = axes.stream()
                .map(axis -> new Factor(axis.keyInLayer(), request.size(axis)))
                .toList();
        List<Integer> sizes =
                new Factorization("parallelism." + layer.key(), layer.key(), factors, total).resolve(problems);
        for (int i = 0; i < sizes.size(); i++) {
            map.size(axes.get(i), sizes.get(i));
            if (factors.get(i).size().isEmpty()) {
                map.inferred(axes.get(i));
            }
        }
        return sizes;
    }
}

package dev.muster.model.advice;

import static dev.muster.model.advice.CollectiveKind.ALLGATHER;
import static dev.muster.model.advice.CollectiveKind.ALLREDUCE;
import static dev.muster.model.advice.CollectiveKind.ALLTOALL;
import static dev.muster.model.advice.CollectiveKind.REDUCESCATTER;
import static dev.muster.model.advice.CollectiveKind.SENDRECV;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.model.MemoryEstimate;
import dev.muster.model.Model;
import dev.muster.model.RankMemory;
import dev.muster.model.advice.DecodeStep.CollectiveCalls;
import dev.muster.partition.Gpu;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Lists and times the collectives that one microbatch makes, stage by stage. Not safe for concurrent use. */
final class StepCollectives {
    private final Model model;
    private final RankMap map;
    private final MemoryEstimate memory;
    private final Gpu gpu;
    private final Microbatch tokens;
    private final CollectiveTimes times;
    private final int hostSize;
    private final long elementBytes;
    private final long tokenBytes;
    private final Map<Axis, GroupSpread> spreads = new EnumMap<>(Axis.class);
    private final List<CollectiveCalls> calls = new ArrayList<>();

    StepCollectives(Model model, RankMap map, MemoryEstimate memory, Gpu gpu, Links links, Microbatch tokens) {
        this.model = model;
        this.map = map;
        this.memory = memory;
        this.gpu = gpu;
        this.tokens = tokens;
        times = new CollectiveTimes(gpu, links);
        hostSize = times.hostSize(NodeSizes.of(map, gpu));
        elementBytes = memory.dtype().bytes();
        tokenBytes = model.hiddenSize() * elementBytes;
    }

    /** Adds the calls of the pp stage with this index, and returns their time in microseconds. */
    double addStage(int stage, int layers, int expertLayers) {
        return attention(layers)
                + feedForward(Axis.DENSE_TP, tokens.denseTokens(), layers - expertLayers)
                + experts(expertLayers)
                + (stage == map.size(Axis.PP) - 1 ? logits() : handOver(stage));
    }

    List<CollectiveCalls> list() {
        return calls;
    }

    private double attention(int layers) {
        long sequences = tokens.attentionTokens();
        long heads = model.queryHeads() / map.size(Axis.ATTENTION_TP);
        long dcpHeads = heads * map.size(Axis.ATTENTION_DCP);
        long headBytes = queryWidth() * elementBytes;
        return add(Axis.ATTENTION_TP, ALLREDUCE, sequences * tokenBytes, layers)
                // Each dcp rank attends with all its group's queries; the softmax's sums then weight the results.
                + add(Axis.ATTENTION_DCP, ALLGATHER, sequences * dcpHeads * headBytes, layers)
                + add(
                        Axis.ATTENTION_DCP,
                        ALLGATHER,
                        sequences * dcpHeads * map.size(Axis.ATTENTION_DCP) * Float.BYTES,
                        layers)
                + add(Axis.ATTENTION_DCP, REDUCESCATTER, sequences * dcpHeads * headBytes, layers)
                // The cp ranks have the same queries already, and exchange only their results.
                + add(
                        Axis.ATTENTION_CP,
                        ALLGATHER,
                        sequences * heads * headBytes * map.size(Axis.ATTENTION_CP),
                        layers);
    }

    /**
     * Returns the elements of one query head. With latent attention, that is the width of the latent that one layer
     * caches for a token.
     */
    private long queryWidth() {
        if (!model.hasLatentAttention()) {
            return model.headSize();
        }
        RankMemory first = memory.stages().getFirst();
        long holders = (long) map.size(Axis.ATTENTION_DCP) * map.size(Axis.ATTENTION_CP);
        return first.kvBytesPerToken()
                * holders
                / first.share().layers().size()
                / memory.kvDtype().bytes();
    }

    /**
     * Adds the calls of the feed-forward layers, and returns their time. A group wider than attention's first gathers
     * the tokens of its attention groups, and then returns them.
     */
    private double feedForward(Axis axis, int groupTokens, int layers) {
        long bytes = groupTokens * tokenBytes;
        return spansAttentionGroups(axis)
                ? add(axis, ALLGATHER, bytes, layers) + add(axis, REDUCESCATTER, bytes, layers)
                : add(axis, ALLREDUCE, bytes, layers);
    }

    private double experts(int layers) {
        if (layers == 0) {
            return 0;
        }
        long ownTokens = Math.ceilDiv(tokens.expertTokens(), map.size(Axis.MOE_EP));
        long routedBytes = ownTokens * model.expertsPerToken() * tokenBytes;
        if (routesTokens(routedBytes)) {
            return add(Axis.MOE_EP, ALLTOALL, routedBytes, 2 * layers);
        }
        Axis axis =
                map.size(Axis.MOE_EP) == 1 ? Axis.MOE_TP : map.size(Axis.MOE_TP) == 1 ? Axis.MOE_EP : Axis.MOE_TP_EP;
        return feedForward(axis, tokens.expertTokens(), layers);
    }

    /**
     * Returns whether sending tokens straight to their experts' ranks beats sending all tokens to all ranks. It needs
     * whole experts, equally many on each rank, and between nodes DeepEP, which needs NVLink and Hopper or later.
     */
    private boolean routesTokens(long routedBytes) {
        if (map.size(Axis.MOE_TP) > 1
                || model.expertCount() % map.size(Axis.MOE_EP) != 0
                || !spansAttentionGroups(Axis.MOE_EP)) {
            return false;
        }
        GroupSpread group = spread(Axis.MOE_EP);
        double gathered = times.micros(ALLGATHER, (double) tokens.expertTokens() * tokenBytes, group);
        return (group.hosts() == 1 || (gpu.major() >= 9 && group.onNvlink()))
                && times.micros(ALLTOALL, (double) routedBytes, group) < gathered;
    }

    private boolean spansAttentionGroups(Axis axis) {
        return map.size(axis) > map.size(Axis.ATTENTION_TP) * map.size(Axis.ATTENTION_CP);
    }

    private double logits() {
        return add(Axis.ATTENTION_TP, ALLGATHER, elementBytes * tokens.attentionTokens() * model.vocabularySize(), 1);
    }

    /** Returns the time to pass the activations on, between the first ranks of this stage and of the next. */
    private double handOver(int stage) {
        List<Integer> pair = map.group(Axis.PP, 0).subList(stage, stage + 2);
        GroupSpread spread = GroupSpread.of(pair, hostSize, gpu.nvlinkGpus());
        return add(Axis.PP, spread, SENDRECV, tokens.attentionTokens() * tokenBytes, 1);
    }

    private GroupSpread spread(Axis axis) {
        return spreads.computeIfAbsent(axis, _ -> GroupSpread.of(map, axis, hostSize, gpu.nvlinkGpus()));
    }

    private double add(Axis axis, CollectiveKind kind, long bytes, int count) {
        return map.size(axis) == 1 || count == 0 ? 0 : add(axis, spread(axis), kind, bytes, count);
    }

    private double add(Axis axis, GroupSpread group, CollectiveKind kind, long bytes, int count) {
        double micros = times.micros(kind, (double) bytes, group);
        boolean crosses = group.hosts() > 1;
        for (int i = 0; i < calls.size(); i++) {
            CollectiveCalls same = calls.get(i);
            if (same.axis() == axis && same.kind() == kind && same.bytes() == bytes && same.micros() == micros) {
                calls.set(i, new CollectiveCalls(axis, kind, bytes, same.count() + count, micros, crosses));
                return count * micros;
            }
        }
        calls.add(new CollectiveCalls(axis, kind, bytes, count, micros, crosses));
        return count * micros;
    }
}

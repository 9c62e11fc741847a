package dev.muster;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import dev.muster.partition.Division;
import dev.muster.partition.PartitionPlan;
import dev.muster.topology.PlannedProcess;
import dev.muster.topology.ProcessMap;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/**
 * A hash of everything in a plan that its ranks must agree on. Every list is preceded by its length, so different plans
 * never give the hash the same input.
 */
final class PlanDigest {
    private final MessageDigest digest;
    private final ByteBuffer word = ByteBuffer.allocate(Long.BYTES);

    private PlanDigest() {
        try {
            digest = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every Java platform has SHA-256", e);
        }
    }

    static String of(Plan plan) {
        PlanDigest hash = new PlanDigest();
        plan.mapping().ifPresent(hash::addMapping);
        plan.topology().ifPresent(hash::addTopology);
        plan.partitions().ifPresent(hash::addPartitions);
        hash.addText(plan.contextParallel().given().toString());
        return HexFormat.of().formatHex(hash.digest.digest(), 0, 16);
    }

    private void addMapping(RankMap map) {
        addText("mapping");
        add(map.worldSize());
        add(map.ranksPerNode());
        for (int rank = 0; rank < map.ranksPerNode(); rank++) {
            add(map.gpuId(rank));
        }
        for (Axis axis : Axis.values()) {
            add(map.size(axis));
            map.groups(axis).forEach(group -> group.forEach(this::add));
        }
        add(map.ppLayers().size());
        map.ppLayers().forEach(this::add);
    }

    private void addTopology(ProcessMap map) {
        addText("topology");
        add(map.worldSize());
        for (PlannedProcess process : map.processes()) {
            addText(process.name());
            add(process.stages().size());
            process.stages().forEach(this::addText);
            add(process.gpuId().orElse(-1));
            add(Double.doubleToLongBits(process.memoryFraction().orElse(-1)));
            add(process.memoryBytes().orElse(-1));
            add(process.runtimeGpuIds().size());
            process.runtimeGpuIds().forEach(this::add);
            add(process.tpRank().orElse(-1));
            add(process.replica().orElse(-1));
        }
    }

    private void addPartitions(PartitionPlan plan) {
        addText("partitions");
        addText(plan.gpu().computeCapability());
        add(plan.prefillTokenBudget());
        add(plan.divisions().size());
        for (Division division : plan.divisions()) {
            add(division.prefillSms());
            add(division.decodeSms());
            add(division.decodeBatchThreshold());
        }
    }

    private void addText(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        add(bytes.length);
        digest.update(bytes);
    }

    private void add(long value) {
        digest.update(word.putLong(0, value).array());
    }
}

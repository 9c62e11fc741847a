package dev.muster.cli.internal.plan;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.muster.Plan;
import dev.muster.mapping.Axis;
import dev.muster.mapping.ContextSettings;
import dev.muster.mapping.RankMap;
import dev.muster.mapping.RankMap.ClusterSize;
import dev.muster.partition.Division;
import dev.muster.partition.PartitionPlan;
import dev.muster.topology.GpuBudget;
import dev.muster.topology.PlannedProcess;
import dev.muster.topology.ProcessMap;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Writes a plan as JSON. It streams, so that a large world takes no memory beyond its plan. */
final class PlanJson {
    private final JsonGenerator json;

    private PlanJson(JsonGenerator json) {
        this.json = json;
    }

    static void write(Plan plan, Writer out) throws IOException {
        JsonFactory factory = JsonFactory.builder()
                .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
                .enable(JsonWriteFeature.ESCAPE_NON_ASCII) // Names then survive any terminal encoding.
                .build();
        try (JsonGenerator json = factory.createGenerator(out)) {
            new PlanJson(json).writePlan(plan);
            json.writeRaw('\n');
        }
    }

    private void writePlan(Plan plan) throws IOException {
        json.writeStartObject();
        if (plan.mapping().isPresent()) {
            writeMapping(plan.mapping().get());
        }
        if (plan.topology().isPresent()) {
            writeTopology(plan.topology().get());
        }
        if (plan.partitions().isPresent()) {
            writePartitions(plan.partitions().get());
        }
        if (!plan.contextParallel().given().isEmpty()) {
            writeContextParallel(plan.contextParallel());
        }
        writeStrings("warnings", plan.warnings());
        json.writeEndObject();
    }

    private void writeMapping(RankMap map) throws IOException {
        json.writeObjectFieldStart("mapping");
        json.writeNumberField("world_size", map.worldSize());
        json.writeNumberField("nnodes", map.nodeCount());
        json.writeNumberField("nprocs_per_node", map.ranksPerNode());
        json.writeObjectFieldStart("sizes");
        for (Axis axis : Axis.values()) {
            json.writeNumberField(axis.key(), map.size(axis));
        }
        json.writeEndObject();
        writeStrings("inferred", inferred(map));
        writeGroups(map);
        writeRanks(map);
        json.writeEndObject();
    }

    private static List<String> inferred(RankMap map) {
        List<String> keys = new ArrayList<>();
        Arrays.stream(ClusterSize.values())
                .filter(map::isInferred)
                .map(ClusterSize::key)
                .forEach(keys::add);
        Arrays.stream(Axis.values()).filter(map::isInferred).map(Axis::key).forEach(keys::add);
        return keys;
    }

    private void writeGroups(RankMap map) throws IOException {
        json.writeObjectFieldStart("groups");
        for (Axis axis : Axis.values()) {
            json.writeArrayFieldStart(axis.key());
            for (List<Integer> group : map.groups(axis)) {
                json.writeStartArray();
                for (int rank : group) {
                    json.writeNumber(rank);
                }
                json.writeEndArray();
            }
            json.writeEndArray();
        }
        json.writeEndObject();
    }

    private void writeRanks(RankMap map) throws IOException {
        json.writeArrayFieldStart("ranks");
        for (int rank = 0; rank < map.worldSize(); rank++) {
            json.writeStartObject();
            json.writeNumberField("rank", rank);
            json.writeNumberField("node_rank", map.nodeRank(rank));
            json.writeNumberField("local_rank", map.localRank(rank));
            json.writeNumberField("gpu_id", map.gpuId(rank));
            json.writeNumberField("scatter_index", map.scatterIndex(rank));
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeTopology(ProcessMap map) throws IOException {
        json.writeObjectFieldStart("topology");
        json.writeArrayFieldStart("processes");
        for (PlannedProcess process : map.processes()) {
            writeProcess(process);
        }
        json.writeEndArray();
        json.writeArrayFieldStart("gpus");
        for (GpuBudget gpu : map.gpus()) {
            json.writeStartObject();
            json.writeNumberField("gpu_id", gpu.gpuId());
            json.writeNumberField("memory_fraction", gpu.memoryFraction());
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeEndObject();
    }

    private void writeProcess(PlannedProcess process) throws IOException {
        json.writeStartObject();
        json.writeStringField("name", process.name());
        writeStrings("stages", process.stages());
        if (process.gpuId().isPresent()) {
            json.writeNumberField("gpu_id", process.gpuId().getAsInt());
        } else {
            json.writeNullField("gpu_id");
        }
        if (process.memoryFraction().isPresent()) {
            json.writeNumberField("memory_fraction", process.memoryFraction().getAsDouble());
        }
        if (process.tpRank().isPresent()) {
            json.writeNumberField("tp_rank", process.tpRank().getAsInt());
        }
        if (process.replica().isPresent()) {
            json.writeNumberField("replica", process.replica().getAsInt());
        }
        json.writeEndObject();
    }

    private void writePartitions(PartitionPlan plan) throws IOException {
        json.writeObjectFieldStart("gpu");
        json.writeNumberField("sm_count", plan.gpu().smCount());
        json.writeStringField("compute_capability", plan.gpu().computeCapability());
        json.writeEndObject();
        json.writeArrayFieldStart("partitions");
        for (Division division : plan.divisions()) {
            json.writeStartObject();
            json.writeNumberField("prefill_sm", division.prefillSms());
            json.writeNumberField("decode_sm", division.decodeSms());
            if (division.prefillSms() > 0 && division.decodeSms() > 0) {
                json.writeNumberField("decode_bs_threshold", division.decodeBatchThreshold());
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    /** Only what was given: the rest depends on the environment of the ranks. */
    private void writeContextParallel(ContextSettings settings) throws IOException {
        json.writeObjectFieldStart("context_parallel");
        for (Map.Entry<String, String> setting : settings.given().entrySet()) {
            if (setting.getKey().equals("block_fusion")) {
                json.writeBooleanField(setting.getKey(), settings.blockFusion());
            } else {
                json.writeStringField(setting.getKey(), setting.getValue());
            }
        }
        json.writeEndObject();
    }

    private void writeStrings(String key, List<String> values) throws IOException {
        json.writeArrayFieldStart(key);
        for (String value : values) {
            json.writeString(value);
        }
        json.writeEndArray();
    }
}

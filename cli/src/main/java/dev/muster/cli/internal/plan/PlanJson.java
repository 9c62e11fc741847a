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
import java.util.OptionalInt;

/** Writes a plan as JSON. It streams, so that a large world takes no memory beyond its plan. */
final class PlanJson {
    /** Writes further members of the top-level object. */
    @FunctionalInterface
    interface Members {
        void write(JsonGenerator json) throws IOException;
    }

    private final JsonGenerator json;

    private PlanJson(JsonGenerator json) {
        this.json = json;
    }

    /** Writes the plan of a model with this many layers, if that is known, and puts {@code more} before the warnings. */
    static void write(Plan plan, OptionalInt modelLayers, Members more, List<String> warnings, Writer out)
            throws IOException {
        JsonFactory factory = JsonFactory.builder()
                .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
                .enable(JsonWriteFeature.ESCAPE_NON_ASCII) // Names then survive any terminal encoding.
                .build();
        try (JsonGenerator json = factory.createGenerator(out)) {
            new PlanJson(json).writePlan(plan, modelLayers, more, warnings);
            json.writeRaw('\n');
        }
    }

    private void writePlan(Plan plan, OptionalInt modelLayers, Members more, List<String> warnings) throws IOException {
        json.writeStartObject();
        if (plan.mapping().isPresent()) {
            writeMapping(plan.mapping().get(), modelLayers);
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
        more.write(json);
        writeStrings("warnings", warnings);
        json.writeEndObject();
    }

    private void writeMapping(RankMap map, OptionalInt modelLayers) throws IOException {
        json.writeObjectFieldStart("mapping");
        json.writeNumberField("world_size", map.worldSize());
        json.writeNumberField("nnodes", map.nodeCount());
        json.writeNumberField("nprocs_per_node", map.ranksPerNode());
        json.writeObjectFieldStart("sizes");
        for (Axis axis : Phrases.axes(map)) {
            json.writeNumberField(axis.key(), map.size(axis));
        }
        json.writeEndObject();
        writeStrings("inferred", inferred(map));
        writeGroups(map);
        if (map.size(Axis.PP) > 1) {
            writePpStages(new PpStages(map, modelLayers));
        }
        writeRanks(map);
        json.writeEndObject();
    }

    private static List<String> inferred(RankMap map) {
        List<String> keys = new ArrayList<>();
        Arrays.stream(ClusterSize.values())
                .filter(map::isInferred)
                .map(ClusterSize::key)
                .forEach(keys::add);
        Phrases.axes(map).stream().filter(map::isInferred).map(Axis::key).forEach(keys::add);
        return keys;
    }

    private void writeGroups(RankMap map) throws IOException {
        json.writeObjectFieldStart("groups");
        for (Axis axis : Phrases.axes(map)) {
            json.writeArrayFieldStart(axis.key());
            for (List<Integer> group : map.groups(axis)) {
                writeNumbers(group);
            }
            json.writeEndArray();
        }
        json.writeEndObject();
    }

    private void writePpStages(PpStages stages) throws IOException {
        json.writeArrayFieldStart("pp_stages");
        for (int stage = 0; stage < stages.count(); stage++) {
            json.writeStartObject();
            json.writeNumberField("pp_stage", stage);
            json.writeFieldName("ranks");
            writeNumbers(stages.ranks(stage));
            if (stages.hasLayers()) {
                json.writeFieldName("layers");
                json.writeArray(new long[] {stages.firstLayer(stage), stages.endLayer(stage)}, 0, 2);
            }
            json.writeEndObject();
        }
        json.writeEndArray();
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
            if (map.size(Axis.PP) > 1) {
                json.writeNumberField("pp_stage", map.index(Axis.PP, rank));
                writeNumberOrNull("previous_peer", map.previousPeer(rank));
                writeNumberOrNull("next_peer", map.nextPeer(rank));
            }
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
            if (gpu.memoryBytes() > 0) {
                json.writeNumberField("memory_bytes", gpu.memoryBytes());
            }
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeEndObject();
    }

    private void writeProcess(PlannedProcess process) throws IOException {
        json.writeStartObject();
        json.writeStringField("name", process.name());
        writeStrings("stages", process.stages());
        writeNumberOrNull("gpu_id", process.gpuId());
        if (!process.runtimeGpuIds().isEmpty()) {
            json.writeFieldName("runtime_gpu_ids");
            writeNumbers(process.runtimeGpuIds());
        }
        if (process.memoryFraction().isPresent()) {
            json.writeNumberField("memory_fraction", process.memoryFraction().getAsDouble());
        }
        if (process.memoryBytes().isPresent()) {
            json.writeNumberField("memory_bytes", process.memoryBytes().getAsLong());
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

    /** Writes the context-parallel settings that were given. The rest depend on the environment of the ranks. */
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

    private void writeNumberOrNull(String key, OptionalInt value) throws IOException {
        if (value.isPresent()) {
            json.writeNumberField(key, value.getAsInt());
        } else {
            json.writeNullField(key);
        }
    }

    private void writeNumbers(List<Integer> values) throws IOException {
        json.writeStartArray();
        for (int value : values) {
            json.writeNumber(value);
        }
        json.writeEndArray();
    }

    private void writeStrings(String key, List<String> values) throws IOException {
        json.writeArrayFieldStart(key);
        for (String value : values) {
            json.writeString(value);
        }
        json.writeEndArray();
    }
}

package dev.muster.cli.internal.bench;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.muster.cli.internal.launch.Json;
import dev.muster.cli.internal.launch.Output;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;

/** One JSON object, printed at the end. */
final class JsonReport implements BenchReport {
    private static final MathContext DIGITS = new MathContext(6);

    private final BenchConditions conditions;
    private final Output output;
    private final List<Measurement> measurements = new ArrayList<>();

    JsonReport(BenchConditions conditions, Output output) {
        this.conditions = conditions;
        this.output = output;
    }

    @Override
    public void begin() {}

    @Override
    public void add(List<Measurement> row) {
        measurements.addAll(row);
    }

    @Override
    public void end(long wrong) {
        output.result(Json.object(json -> {
            json.writeBooleanField("ok", wrong == 0);
            json.writeStringField("operation", ChoiceNames.of(conditions.operation()));
            json.writeStringField("backend", conditions.backend());
            json.writeNumberField("world_size", conditions.ranks());
            json.writeBooleanField("threads", conditions.threads());
            json.writeStringField("memory", ChoiceNames.of(conditions.method().memory()));
            json.writeBooleanField("touch", conditions.method().touch());
            if (conditions.method().percentile().isPresent()) {
                json.writeNumberField(
                        "percentile", conditions.method().percentile().getAsDouble());
            }
            if (conditions.method().blocking() != TimingMethod.Blocking.NONE) {
                json.writeStringField(
                        "blocking", ChoiceNames.of(conditions.method().blocking()));
            }
            json.writeNumberField("lanes", conditions.lanes());
            json.writeNumberField("lane_threads", conditions.laneThreads());
            json.writeArrayFieldStart("results");
            for (Measurement measurement : measurements) {
                write(measurement, json);
            }
            json.writeEndArray();
        }));
    }

    private static void write(Measurement measurement, JsonGenerator json) throws IOException {
        SizeSeries series = measurement.series();
        json.writeStartObject();
        json.writeNumberField("bytes", measurement.bytes());
        json.writeNumberField("count", measurement.count());
        json.writeStringField("type", series.type().toString());
        if (series.operation().reduces()) {
            json.writeStringField("redop", series.op().toString());
        }
        if (series.operation().hasRoot()) {
            json.writeNumberField("root", series.root());
        }
        json.writeBooleanField("in_place", measurement.inPlace());
        json.writeNumberField("iterations", measurement.iterations());
        json.writeNumberField("time_us", rounded(measurement.micros()));
        if (measurement.coldMicros().isPresent()) {
            json.writeNumberField(
                    "cold_time_us", rounded(measurement.coldMicros().getAsDouble()));
        }
        json.writeStringField("algorithm", measurement.algorithm());
        json.writeNumberField("algbw_gbps", rounded(measurement.algorithmBandwidth()));
        json.writeNumberField("busbw_gbps", rounded(measurement.busBandwidth()));
        if (measurement.wrong().isPresent()) {
            json.writeNumberField("wrong", measurement.wrong().getAsLong());
        } else {
            json.writeNullField("wrong");
        }
        json.writeEndObject();
    }

    private static double rounded(double value) {
        return Double.isFinite(value) ? new BigDecimal(value, DIGITS).doubleValue() : value;
    }
}

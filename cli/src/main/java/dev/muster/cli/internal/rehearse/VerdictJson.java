package dev.muster.cli.internal.rehearse;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import java.io.IOException;
import java.io.StringWriter;

/** Writes a verdict as JSON. */
final class VerdictJson {
    private VerdictJson() {}

    static String of(Verdict verdict) throws IOException {
        StringWriter text = new StringWriter();
        JsonFactory factory =
                JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();
        try (JsonGenerator json = factory.createGenerator(text)) {
            json.writeStartObject();
            writeOutcome(json, verdict);
            if (!verdict.tokens().isEmpty()) {
                json.writeArrayFieldStart("tokens");
                for (int token : verdict.tokens()) {
                    json.writeNumber(token);
                }
                json.writeEndArray();
            }
            json.writeObjectFieldStart("groups");
            for (GroupTraffic group : verdict.traffic()) {
                write(json, group);
            }
            json.writeEndObject();
            if (!verdict.context().isEmpty()) {
                json.writeArrayFieldStart("context_parallel");
                for (ScanSetup use : verdict.context()) {
                    use.write(json);
                }
                json.writeEndArray();
            }
            if (!verdict.turns().isEmpty()) {
                json.writeArrayFieldStart("pdmux");
                for (MultiplexerRound turn : verdict.turns()) {
                    write(json, turn);
                }
                json.writeEndArray();
            }
            json.writeEndObject();
        }
        return text.toString();
    }

    private static void writeOutcome(JsonGenerator json, Verdict verdict) throws IOException {
        json.writeBooleanField("ok", verdict.ok());
        json.writeStringField("backend", verdict.backend());
        json.writeNumberField("world_size", verdict.worldSize());
        json.writeFieldName("max_relative_error");
        if (Double.isFinite(verdict.error())) {
            json.writeNumber(verdict.error());
        } else {
            json.writeNull();
        }
        json.writeNumberField("tolerance", Verdict.TOLERANCE);
        json.writeNumberField("rows", verdict.rows());
        json.writeArrayFieldStart("problems");
        for (String problem : verdict.problems()) {
            json.writeString(problem);
        }
        json.writeEndArray();
    }

    private static void write(JsonGenerator json, GroupTraffic group) throws IOException {
        json.writeObjectFieldStart(group.name());
        json.writeNumberField("size", group.size());
        json.writeStringField("backend", group.backend());
        json.writeNumberField("calls", group.calls());
        json.writeNumberField("bytes", group.bytes());
        json.writeNumberField("time_us", group.nanos() / 1e3);
        json.writeEndObject();
    }

    private static void write(JsonGenerator json, MultiplexerRound turn) throws IOException {
        json.writeStartObject();
        json.writeNumberField("decode_batch", turn.decodeBatch());
        json.writeNumberField("prefill_layers", turn.prefillLayers());
        json.writeNumberField("division", turn.division());
        json.writeNumberField("prefill_sm", turn.prefillSms());
        json.writeNumberField("decode_sm", turn.decodeSms());
        json.writeEndObject();
    }
}

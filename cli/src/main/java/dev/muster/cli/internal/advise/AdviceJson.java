package dev.muster.cli.internal.advise;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import dev.muster.cli.internal.plan.DecodeStepReport;
import dev.muster.model.advice.Advice;
import dev.muster.model.advice.Advice.Choice;
import dev.muster.model.advice.Advice.Rejection;
import dev.muster.model.advice.Layout;
import java.io.IOException;
import java.io.Writer;
import java.util.List;
import java.util.Locale;

/** Writes advice as JSON. */
final class AdviceJson {
    private final AdviceReport report;
    private final JsonGenerator json;

    private AdviceJson(AdviceReport report, JsonGenerator json) {
        this.report = report;
        this.json = json;
    }

    static void write(AdviceReport report, Writer out) throws IOException {
        JsonFactory factory = JsonFactory.builder()
                .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
                .build();
        try (JsonGenerator json = factory.createGenerator(out)) {
            new AdviceJson(report, json).writeAdvice(report.advice());
            json.writeRaw('\n');
        }
    }

    private void writeAdvice(Advice advice) throws IOException {
        json.writeStartObject();
        json.writeStringField("engine", advice.engine().key());
        json.writeStringField("ranked_by", report.goalName());
        json.writeArrayFieldStart("layouts");
        for (Choice choice : advice.choices()) {
            writeChoice(choice);
        }
        json.writeEndArray();
        json.writeArrayFieldStart("rejected");
        for (Rejection rejection : advice.rejections()) {
            startLayout(rejection.layout());
            json.writeStringField("cause", rejection.cause().name().toLowerCase(Locale.ROOT));
            json.writeStringField("reason", rejection.reason());
            json.writeEndObject();
        }
        json.writeEndArray();
        if (advice.gpusNeeded().isPresent()) {
            json.writeNumberField("gpus_needed", advice.gpusNeeded().getAsInt());
        }
        writeStrings("notes", report.linkNotes());
        json.writeEndObject();
    }

    private void writeChoice(Choice choice) throws IOException {
        startLayout(choice.layout());
        json.writeStringField("flags", choice.flags());
        json.writeNumberField("servers", choice.servers());
        json.writeNumberField("weight_bytes", AdviceReport.weightBytes(choice));
        json.writeNumberField("kv_tokens", choice.memory().kvTokens().orElse(0));
        json.writeNumberField("total_kv_tokens", AdviceReport.totalKvTokens(choice));
        json.writeNumberField("max_batch", choice.maxBatch());
        json.writeNumberField("communication_share", DecodeStepReport.rounded(AdviceReport.communicationShare(choice)));
        DecodeStepReport.write(choice.step(), report.network(), json);
        writeStrings("warnings", choice.memory().warnings());
        json.writeEndObject();
    }

    private void startLayout(Layout layout) throws IOException {
        json.writeStartObject();
        json.writeStringField("layout", layout.toString());
        json.writeFieldName("deployment");
        json.writeRawValue(DeploymentFile.json(layout));
    }

    private void writeStrings(String name, List<String> strings) throws IOException {
        json.writeFieldName(name);
        json.writeArray(strings.toArray(String[]::new), 0, strings.size());
    }
}

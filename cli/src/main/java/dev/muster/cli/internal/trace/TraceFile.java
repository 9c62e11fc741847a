package dev.muster.cli.internal.trace;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes a timeline in the JSON trace format of Chrome, which Perfetto opens. Each rank is a row of its own. */
final class TraceFile {
    private TraceFile() {}

    static void write(Timeline timeline, List<Wait> waits, Path file) throws IOException {
        Map<RecordedCall, Wait> waitOf = waits.stream().collect(Collectors.toMap(Wait::call, wait -> wait));
        long origin = timeline.calls().getFirst().start();
        try (JsonGenerator json = new JsonFactory().createGenerator(Files.newBufferedWriter(file))) {
            json.writeStartObject();
            json.writeArrayFieldStart("traceEvents");
            for (int rank : timeline.shifts().keySet()) {
                writeRankName(json, rank);
            }
            // Calls of a rank's threads can overlap, which one track cannot show. So a rank has as many as it needs.
            Map<Integer, List<Long>> trackEnds = new HashMap<>();
            for (RecordedCall call : timeline.calls()) {
                int track = claimTrack(trackEnds.computeIfAbsent(call.rank(), _ -> new ArrayList<>()), call);
                writeCall(json, call, waitOf.get(call), track, origin);
            }
            json.writeEndArray();
            json.writeEndObject();
        }
    }

    private static int claimTrack(List<Long> ends, RecordedCall call) {
        for (int track = 0; track < ends.size(); track++) {
            if (ends.get(track) <= call.start()) {
                ends.set(track, call.end());
                return track;
            }
        }
        ends.add(call.end());
        return ends.size() - 1;
    }

    /** The format takes ranks for processes. Their ids start at 1, since 0 is the kernel's. */
    private static void writeRankName(JsonGenerator json, int rank) throws IOException {
        json.writeStartObject();
        json.writeStringField("ph", "M");
        json.writeStringField("name", "process_name");
        json.writeNumberField("pid", rank + 1);
        json.writeObjectFieldStart("args");
        json.writeStringField("name", "rank " + rank);
        json.writeEndObject();
        json.writeEndObject();
    }

    private static void writeCall(JsonGenerator json, RecordedCall call, @Nullable Wait wait, int track, long origin)
            throws IOException {
        json.writeStartObject();
        json.writeStringField("ph", "X");
        json.writeStringField(
                "name", call.label().isEmpty() ? call.operation() : call.label() + ": " + call.operation());
        json.writeStringField("cat", call.group());
        json.writeNumberField("pid", call.rank() + 1);
        json.writeNumberField("tid", track + 1);
        json.writeNumberField("ts", micros(call.start() - origin));
        json.writeNumberField("dur", micros(call.end() - call.start()));
        json.writeObjectFieldStart("args");
        json.writeStringField("call", call.call());
        json.writeStringField("algorithm", call.algorithm());
        json.writeNumberField("sequence", call.sequence());
        json.writeNumberField("bytes", call.bytes());
        if (wait != null) {
            json.writeNumberField("waited_for_rank", wait.forRank());
            json.writeNumberField("waited_us", micros(wait.nanos()));
        }
        if (!call.failure().isEmpty()) {
            json.writeStringField("failure", call.failure());
        }
        json.writeEndObject();
        json.writeEndObject();
    }

    private static BigDecimal micros(long nanos) {
        return BigDecimal.valueOf(nanos, 3);
    }
}

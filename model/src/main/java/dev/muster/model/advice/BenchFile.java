package dev.muster.model.advice;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Reads a link's latency and bandwidth from the JSON that {@code muster bench} prints. */
final class BenchFile {
    private static final int MAX_BYTES = 16 << 20;

    /** The least ratio of the largest size to the smallest at which latency can be told from bandwidth. */
    private static final int MIN_SIZE_RATIO = 16;

    private final Path file;

    private BenchFile(Path file) {
        this.file = file;
    }

    static Link link(Path file) {
        BenchFile bench = new BenchFile(file);
        return bench.fit(bench.read());
    }

    private JsonNode read() {
        try (InputStream in = new FileInputStream(file.toFile())) {
            byte[] content = in.readNBytes(MAX_BYTES + 1);
            if (content.length > MAX_BYTES) {
                throw refuse("it is above the limit of 16 MiB");
            }
            return new ObjectMapper()
                    .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                    .readTree(content);
        } catch (JacksonException e) {
            String where =
                    e.getLocation() == null ? "" : " (line " + e.getLocation().getLineNr() + ")";
            throw refuse("it is not one JSON object" + where + "; save the output of `muster bench --json`");
        } catch (IOException e) {
            throw new IllegalArgumentException("cannot read " + e.getMessage(), e);
        }
    }

    private Link fit(JsonNode root) {
        if (!root.path("results").isArray()) {
            throw refuse("it has no results; save the output of `muster bench --json`");
        }
        if (!root.path("ok").asBoolean(true)) {
            throw refuse("that run gave wrong results");
        }
        CollectiveKind kind = Arrays.stream(CollectiveKind.values())
                .filter(known -> known.key().equals(root.path("operation").asText()))
                .findFirst()
                .orElseThrow(() -> refuse("its operation must be one of "
                        + Arrays.stream(CollectiveKind.values())
                                .map(CollectiveKind::key)
                                .collect(joining(", "))));
        int ranks = root.path("world_size").asInt();
        if (ranks < 2) {
            throw refuse("its world_size must be 2 or more, since one rank uses no link");
        }
        NavigableMap<Long, Double> times = bestTimes(root.path("results"));
        if (times.isEmpty() || times.lastKey() / MIN_SIZE_RATIO < times.firstKey()) {
            throw refuse("it needs a small size and a large one; run the benchmark with -b 1K -e 64M -f 2");
        }
        Map.Entry<Long, Double> small = times.firstEntry();
        Map.Entry<Long, Double> large = times.lastEntry();
        if (large.getValue() < 2 * small.getValue()) {
            throw refuse("its largest size is too small to show a bandwidth; run the benchmark with -e 64M");
        }
        double bytesPerMicro = kind.bytesSent((double) (large.getKey() - small.getKey()), ranks)
                / (large.getValue() - small.getValue());
        double startMicros = small.getValue() - kind.bytesSent(small.getKey().doubleValue(), ranks) / bytesPerMicro;
        if (startMicros <= 0) {
            throw refuse("its smallest size is too large to show a latency; run the benchmark with -b 1K");
        }
        return new Link(startMicros / kind.treeSteps(ranks), bytesPerMicro * 1e6);
    }

    /** Returns the least time of each size, over types and over calls in place and not. */
    private NavigableMap<Long, Double> bestTimes(JsonNode results) {
        NavigableMap<Long, Double> times = new TreeMap<>();
        for (JsonNode result : results) {
            long bytes = result.path("bytes").asLong(-1);
            double micros = result.path("time_us").asDouble();
            if (bytes < 0 || (bytes > 0 && !(micros > 0 && Double.isFinite(micros)))) {
                throw refuse("each of its results needs bytes and a time_us above 0");
            }
            if (bytes > 0) {
                times.merge(bytes, micros, Math::min);
            }
        }
        return times;
    }

    private IllegalArgumentException refuse(String why) {
        return new IllegalArgumentException(file + " does not describe a link: " + why);
    }
}

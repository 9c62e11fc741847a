package dev.muster.cli.internal.plan;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.model.advice.DecodeStep;
import dev.muster.model.advice.Link;
import dev.muster.model.advice.Links;
import dev.muster.partition.Gpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code plan} and {@code advise} that describe the links between GPUs. */
public final class LinkOptions {
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?) ?(\\S*)");
    private static final Map<String, Double> MICROS = Map.of("", 1.0, "us", 1.0, "\u00b5s", 1.0, "ms", 1e3);

    /** The units of bandwidth. One must be given, since networks are sold in bits and measured in bytes. */
    private static final Map<String, Double> BYTES_PER_SECOND =
            Map.of("GB/s", 1e9, "MB/s", 1e6, "Gb/s", 1e9 / 8, "Gbps", 1e9 / 8, "Gbit/s", 1e9 / 8);

    @Option(
            names = "--link-latency",
            paramLabel = "TIME",
            description = "What a small message takes between nodes; default 10us.")
    private @Nullable String latency;

    @Option(
            names = "--link-bandwidth",
            paramLabel = "RATE",
            description = "What each GPU can send to other nodes, such as 45GB/s or 100Gb/s; default 70%% of its PCIe.")
    private @Nullable String bandwidth;

    @Option(
            names = "--link-bench",
            paramLabel = "FILE",
            description = "Take both from the JSON of `muster bench` with one rank on each node.")
    private @Nullable Path linkBench;

    @Option(
            names = "--node-bench",
            paramLabel = "FILE",
            description = "Take the link within a node from the JSON of `muster bench` on its GPUs.")
    private @Nullable Path nodeBench;

    /** What each benchmark that was read has shown. */
    private final Set<String> benchNotes = new LinkedHashSet<>();

    /** Creates the options for picocli to fill in. */
    public LinkOptions() {}

    /** Returns whether any of these options was given. */
    public boolean isGiven() {
        return describesNetwork() || nodeBench != null;
    }

    /** Returns the links of a cluster of this GPU. A latency or bandwidth replaces that of a benchmark. */
    public Links links(Gpu gpu) {
        Links links = Links.assumed();
        if (nodeBench != null) {
            links = links.withinNode(measured("Within a node", nodeBench));
        }
        Link network = linkBench == null ? links.network(gpu) : measured("Between nodes", linkBench);
        return links.betweenNodes(new Link(
                quantity("--link-latency", latency, MICROS, "10us or 0.2ms").orElse(network.latencyMicros()),
                quantity("--link-bandwidth", bandwidth, BYTES_PER_SECOND, "45GB/s (bytes) or 400Gb/s (bits)")
                        .orElse(network.bandwidth())));
    }

    /** Returns sentences on the {@link #links} that these steps were timed with. */
    public List<String> notes(Link network, List<DecodeStep> steps) {
        return Stream.concat(benchNotes.stream(), networkNote(network, steps).stream())
                .toList();
    }

    private Link measured(String where, Path bench) {
        Link link = Link.fromBench(bench);
        benchNotes.add(where + ", the benchmark shows " + figures(link) + ".");
        if (Files.isRegularFile(bench) && ranOnHost(bench)) { // A pipe cannot be read twice.
            benchNotes.add("It ran on host memory, so it may say little of the GPUs; use the backend nccl.");
        }
        return link;
    }

    private static boolean ranOnHost(Path bench) {
        try {
            String backend =
                    new ObjectMapper().readTree(bench.toFile()).path("backend").asText();
            return Set.of("cpu", "tcp", "mpi").contains(backend);
        } catch (IOException e) {
            throw Failure.badInput("cannot read " + e.getMessage());
        }
    }

    private static String figures(Link link) {
        return String.format(
                Locale.ROOT, "%.1f us and %.1f GB/s for each GPU", link.latencyMicros(), link.bandwidth() / 1e9);
    }

    /** Returns a sentence on the link between nodes, if one of the steps uses it or the user described it in vain. */
    private Optional<String> networkNote(Link network, List<DecodeStep> steps) {
        if (steps.stream()
                .flatMap(step -> step.collectives().stream())
                .noneMatch(DecodeStep.CollectiveCalls::crossesNetwork)) {
            return describesNetwork()
                    ? Optional.of("The link between nodes that you gave has no effect: no collective here uses it.")
                    : Optional.empty();
        }
        String figures = figures(network);
        return Optional.of(
                describesNetwork()
                        ? "Between nodes: " + figures + "."
                        : "Between nodes, " + figures + " are assumed; the --link options change that.");
    }

    private boolean describesNetwork() {
        return latency != null || bandwidth != null || linkBench != null;
    }

    private static Optional<Double> quantity(
            String option, @Nullable String text, Map<String, Double> units, String examples) {
        if (text == null) {
            return Optional.empty();
        }
        Matcher quantity = QUANTITY.matcher(text.strip());
        Double unit = quantity.matches() ? units.get(quantity.group(2)) : null;
        if (unit == null) {
            throw Failure.badInput(option + " is '" + text + "', but must be a number and its unit, as in " + examples);
        }
        return Optional.of(unit * Double.parseDouble(quantity.group(1)));
    }
}

package dev.muster.internal.deployment;

import dev.muster.internal.deployment.YamlValue.Entry;
import dev.muster.internal.deployment.YamlValue.Scalar;
import dev.muster.internal.deployment.YamlValue.Table;
import dev.muster.internal.limits.Limits;
import dev.muster.partition.Gpu;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjDoubleConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code gpu}: a known model, a description of another, or a model with some of its figures changed. */
final class GpuSection implements DeploymentSection {
    private static final List<String> KEYS = List.of(
            "model",
            "sm_count",
            "compute_capability",
            "memory",
            "memory_bandwidth",
            "tflops",
            "fp8_tflops",
            "nvlink_bandwidth",
            "nvlink_gpus",
            "pcie_bandwidth");

    private static final Pattern CAPABILITY = Pattern.compile("([1-9]\\d?)(?:\\.(\\d)0*)?");
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,7}(?:\\.\\d{1,9})?) ?(\\S*)");

    /** The units of memory, in bytes. A GPU's maker means 2^30 bytes by GB. */
    private static final Map<String, Double> SIZES = Map.of("mib", 0x1p20, "gib", 0x1p30, "gb", 0x1p30);

    /** The units of bandwidth, in bytes a second. They are case-sensitive, since Gb/s would be bits. */
    private static final Map<String, Double> BANDWIDTHS = Map.of("GB/s", 1e9, "TB/s", 1e12);

    private static final int USUAL_NVLINK_GPUS = 8;

    private record Capability(int major, int minor) {}

    private final DeploymentReport report;

    /**
     * The figures that were given, as changes to the GPU's builder. They are kept by key, so that a later file replaces
     * an earlier one.
     */
    private final Map<String, Consumer<Gpu.Builder>> figures = new LinkedHashMap<>();

    private boolean given;
    private Optional<Gpu> model = Optional.empty();
    private Optional<Integer> smCount = Optional.empty();
    private Optional<Capability> capability = Optional.empty();
    private Optional<Double> nvlinkBandwidth = Optional.empty();
    private Optional<Integer> nvlinkGpus = Optional.empty();

    GpuSection(DeploymentReport report) {
        this.report = report;
    }

    /**
     * Returns the GPU that a program or a command line gives, or reports why there is none.
     *
     * @param text a model's name, or a description on one line, such as {@code {model: h100, memory: 94GiB}}
     */
    static Optional<Gpu> parse(String text, DeploymentReport report) {
        if (!text.contains(":") && !text.contains("=")) {
            Optional<Gpu> known = Gpu.named(text);
            if (known.isEmpty()) {
                report.addUnlocated("gpu", GpuNames.unknown(text));
            }
            return known;
        }
        FileLocation location = new FileLocation(Path.of("the GPU's description"), 0);
        Map<String, Entry> entries = new LinkedHashMap<>();
        for (String pair : text.replaceAll("[{}\"']", "").split(",", -1)) {
            String[] parts = pair.split("[:=]", 2);
            if (parts.length < 2 || entries.containsKey(parts[0].strip())) {
                report.add(location, "gpu", Spelling.quote(pair.strip()) + " must be a key and its value, given once");
            } else {
                entries.put(parts[0].strip(), new Entry(location, new Scalar(parts[1])));
            }
        }
        GpuSection section = new GpuSection(report);
        section.read(new YamlField("", new Entry(location, new Table(entries)), report).at("gpu"));
        return section.gpu();
    }

    @Override
    public List<String> keys() {
        return List.of("gpu");
    }

    @Override
    public void read(SectionKeys file) {
        file.get("gpu").filter(field -> !field.isEmpty()).ifPresent(this::read);
    }

    boolean isGiven() {
        return given;
    }

    Optional<Gpu> gpu() {
        if (given && smCount.isEmpty()) {
            report.addUnlessSpoiled("gpu.sm_count", "gpu has no sm_count; add it, or name a known model");
        }
        if (given && capability.isEmpty()) {
            report.addUnlessSpoiled(
                    "gpu.compute_capability", "gpu has no compute_capability; add it, or name a known model");
        }
        return smCount.flatMap(sms -> capability.map(c -> Gpu.of(sms, c.major(), c.minor())))
                .map(chip -> model.map(known -> known.equals(chip) ? known : withFiguresOf(known, chip))
                        .orElse(chip))
                .map(this::withGivenFigures);
    }

    private void read(YamlField field) {
        given = true;
        if (field.isMap()) {
            readProperties(SectionKeys.only(field, KEYS));
        } else {
            readModel(field);
        }
    }

    private void readModel(YamlField field) {
        field.scalar("a model such as h100, or a map with sm_count and compute_capability", Optional::of)
                .ifPresent(name -> {
                    model = Gpu.named(name);
                    smCount = model.map(Gpu::smCount);
                    capability = model.map(gpu -> new Capability(gpu.major(), gpu.minor()));
                    figures.clear();
                    nvlinkBandwidth = Optional.empty();
                    nvlinkGpus = Optional.empty();
                    if (model.isEmpty()) {
                        field.refuse(GpuNames.unknown(name));
                        report.markUnreadable("gpu");
                    }
                });
    }

    private void readProperties(SectionKeys gpu) {
        if (gpu.get("sm_count").isPresent() && gpu.get("compute_capability").isPresent()) {
            model = Optional.empty(); // This is another GPU than the one that an earlier file named.
        }
        gpu.read("model", this::readModel);
        gpu.read("sm_count", field -> smCount = field.integer(1, Limits.MAX_SM_COUNT));
        gpu.read(
                "compute_capability",
                field -> capability = field.scalar("a version such as 9.0", GpuSection::capability));
        readFigure(gpu, "memory", GpuSection::size, (builder, bytes) -> builder.memoryBytes((long) Math.ceil(bytes)));
        readFigure(gpu, "memory_bandwidth", GpuSection::bandwidth, Gpu.Builder::memoryBandwidth);
        readFigure(gpu, "tflops", GpuSection::rate, Gpu.Builder::flops);
        readFigure(gpu, "fp8_tflops", GpuSection::rate, Gpu.Builder::fp8Flops);
        readFigure(gpu, "pcie_bandwidth", GpuSection::bandwidth, Gpu.Builder::pcieBandwidth);
        gpu.read("nvlink_bandwidth", field -> nvlinkBandwidth = bandwidth(field));
        gpu.read("nvlink_gpus", field -> nvlinkGpus = field.integer(1, Limits.MAX_WORLD_SIZE));
    }

    private void readFigure(
            SectionKeys gpu,
            String key,
            Function<YamlField, Optional<Double>> reader,
            ObjDoubleConsumer<Gpu.Builder> setter) {
        gpu.read(
                key,
                field -> reader.apply(field)
                        .ifPresentOrElse(
                                value -> figures.put(key, builder -> setter.accept(builder, value)),
                                () -> figures.remove(key)));
    }

    /** Returns a GPU with the SMs of {@code chip}, and all else of {@code known}. */
    private static Gpu withFiguresOf(Gpu known, Gpu chip) {
        Gpu.Builder builder = chip.toBuilder();
        known.memoryBytes().ifPresent(builder::memoryBytes);
        known.memoryBandwidth().ifPresent(builder::memoryBandwidth);
        known.flops().ifPresent(builder::flops);
        known.fp8Flops().ifPresent(builder::fp8Flops);
        known.pcieBandwidth().ifPresent(builder::pcieBandwidth);
        known.nvlinkBandwidth().ifPresent(bandwidth -> builder.nvlink(bandwidth, known.nvlinkGpus()));
        return builder.build();
    }

    private Gpu withGivenFigures(Gpu base) {
        Gpu.Builder builder = base.toBuilder();
        figures.values().forEach(figure -> figure.accept(builder));
        OptionalDouble bandwidth = nvlinkBandwidth.map(OptionalDouble::of).orElse(base.nvlinkBandwidth());
        if (bandwidth.isPresent()) {
            int usual = base.nvlinkGpus() > 1 ? base.nvlinkGpus() : USUAL_NVLINK_GPUS;
            builder.nvlink(bandwidth.getAsDouble(), nvlinkGpus.orElse(usual));
        } else if (nvlinkGpus.orElse(1) > 1) {
            report.addUnlessSpoiled("gpu.nvlink_bandwidth", "gpu has nvlink_gpus but no nvlink_bandwidth; add it");
        }
        return builder.build();
    }

    private static Optional<Double> size(YamlField field) {
        return field.scalar("a size such as 80GiB or 81559MiB", text -> quantity(text.toLowerCase(Locale.ROOT), SIZES));
    }

    private static Optional<Double> bandwidth(YamlField field) {
        return field.scalar("a bandwidth such as 450GB/s or 3.35TB/s", text -> quantity(text, BANDWIDTHS));
    }

    private static Optional<Double> rate(YamlField field) {
        return field.scalar("a number of TFLOP/s, such as 989", text -> quantity(text, Map.of("", 1e12)));
    }

    /** Reads a number above zero and one of the units. */
    private static Optional<Double> quantity(String text, Map<String, Double> units) {
        Matcher quantity = QUANTITY.matcher(text);
        return quantity.matches()
                ? Optional.ofNullable(units.get(quantity.group(2)))
                        .map(unit -> unit * Double.parseDouble(quantity.group(1)))
                        .filter(value -> value > 0)
                : Optional.empty();
    }

    private static Optional<Capability> capability(String text) {
        Matcher version = CAPABILITY.matcher(text);
        if (!version.matches()) {
            return Optional.empty();
        }
        int minor = version.group(2) == null ? 0 : Integer.parseInt(version.group(2));
        return Optional.of(new Capability(Integer.parseInt(version.group(1)), minor));
    }
}

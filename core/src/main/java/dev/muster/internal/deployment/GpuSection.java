package dev.muster.internal.deployment;

import dev.muster.internal.limits.Limits;
import dev.muster.partition.Gpu;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code gpu}: a known model, or a number of SMs and a compute capability. */
final class GpuSection implements Section {
    private static final Pattern CAPABILITY = Pattern.compile("([1-9]\\d?)(?:\\.(\\d)0*)?");

    private record Capability(int major, int minor) {}

    private final Report report;
    private boolean given;
    private Optional<Gpu> model = Optional.empty();
    private Optional<Integer> smCount = Optional.empty();
    private Optional<Capability> capability = Optional.empty();

    GpuSection(Report report) {
        this.report = report;
    }

    /** Returns the message for a name that is no known model's. */
    static String unknownModel(String name) {
        List<String> known =
                Gpu.models().stream().flatMap(gpu -> gpu.model().stream()).toList();
        return "unknown GPU " + Spelling.quote(name) + "; use one of " + String.join(", ", known)
                + ", or describe it as gpu: {sm_count: 132, compute_capability: 9.0}"
                + Spelling.nearest(name, known, 1)
                        .map(near -> "; did you mean '" + near + "'?")
                        .orElse("");
    }

    @Override
    public List<String> keys() {
        return List.of("gpu");
    }

    @Override
    public void read(Keys file) {
        file.get("gpu").filter(field -> !field.isEmpty()).ifPresent(field -> {
            given = true;
            if (field.isMap()) {
                readProperties(Keys.only(field, List.of("sm_count", "compute_capability")));
            } else {
                readModel(field);
            }
        });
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
        return model.or(() -> smCount.flatMap(sms -> capability.map(c -> Gpu.of(sms, c.major(), c.minor()))));
    }

    private void readModel(Field field) {
        field.scalar("a model such as h100, or a map with sm_count and compute_capability", Optional::of)
                .ifPresent(name -> {
                    model = Gpu.named(name);
                    smCount = model.map(Gpu::smCount);
                    capability = model.map(gpu -> new Capability(gpu.major(), gpu.minor()));
                    if (model.isEmpty()) {
                        field.refuse(unknownModel(name));
                    }
                });
    }

    private void readProperties(Keys gpu) {
        model = Optional.empty();
        gpu.read("sm_count", field -> smCount = field.integer(1, Limits.MAX_SM_COUNT));
        gpu.read(
                "compute_capability",
                field -> capability = field.scalar("a version such as 9.0", GpuSection::capability));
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

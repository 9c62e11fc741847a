package dev.muster.partition;

import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.joining;

import dev.muster.internal.limits.Limits;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What planning needs to know of a GPU. Immutable; two are equal if their SMs and compute capability are. */
public final class Gpu {
    private static final List<Gpu> MODELS = List.of(
            new Gpu("p100", 56, 6, 0),
            new Gpu("v100", 80, 7, 0),
            new Gpu("v100-pcie", 80, 7, 0),
            new Gpu("t4", 40, 7, 5),
            new Gpu("a100", 108, 8, 0),
            new Gpu("a100-pcie", 108, 8, 0),
            new Gpu("a800", 108, 8, 0),
            new Gpu("a30", 56, 8, 0),
            new Gpu("a10", 72, 8, 6),
            new Gpu("a10g", 80, 8, 6),
            new Gpu("a40", 84, 8, 6),
            new Gpu("rtx-a6000", 84, 8, 6),
            new Gpu("rtx-3090", 82, 8, 6),
            new Gpu("l4", 58, 8, 9),
            new Gpu("l20", 92, 8, 9),
            new Gpu("l40", 142, 8, 9),
            new Gpu("l40s", 142, 8, 9),
            new Gpu("rtx-4090", 128, 8, 9),
            new Gpu("h100", 132, 9, 0),
            new Gpu("h100-pcie", 114, 9, 0),
            new Gpu("h100-nvl", 132, 9, 0),
            new Gpu("h800", 132, 9, 0),
            new Gpu("h20", 78, 9, 0),
            new Gpu("h200", 132, 9, 0),
            new Gpu("gh200", 132, 9, 0),
            new Gpu("b200", 148, 10, 0),
            new Gpu("rtx-5090", 170, 12, 0),
            new Gpu("rtx-pro-6000", 188, 12, 0));

    private static final Pattern SEPARATORS = Pattern.compile("[\\s_-]+");

    /** Words of a product's name that do not change its SMs. A model without a form factor is the SXM one. */
    private static final Pattern NOISE = Pattern.compile("nvidia|tesla|geforce|sxm\\d?|\\d+gb|hbm\\de?");

    private final @Nullable String model;
    private final int smCount;
    private final int major;
    private final int minor;

    private Gpu(@Nullable String model, int smCount, int major, int minor) {
        this.model = model;
        this.smCount = smCount;
        this.major = major;
        this.minor = minor;
    }

    /** Returns a GPU with this many SMs and the compute capability {@code major.minor}. */
    public static Gpu of(int smCount, int major, int minor) {
        if (smCount < 1 || smCount > Limits.MAX_SM_COUNT) {
            throw new IllegalArgumentException("smCount=" + smCount + " must be from 1 to " + Limits.MAX_SM_COUNT);
        }
        if (major < 1 || minor < 0) {
            throw new IllegalArgumentException(major + "." + minor + " is not a compute capability, such as 9.0");
        }
        return new Gpu(null, smCount, major, minor);
    }

    /** Looks up a known model by a name such as {@code h100}, {@code RTX 4090} or {@code NVIDIA A100-SXM4-80GB}. */
    public static Optional<Gpu> named(String model) {
        String wanted = essence(model);
        return MODELS.stream()
                .filter(gpu -> gpu.model != null && essence(gpu.model).equals(wanted))
                .findFirst();
    }

    /** Returns the known models, by architecture. */
    public static List<Gpu> models() {
        return MODELS;
    }

    private static String essence(String model) {
        return SEPARATORS
                .splitAsStream(model.toLowerCase(Locale.ROOT))
                .filter(not(NOISE.asMatchPredicate()))
                .collect(joining());
    }

    /** Returns the model's name, if this is a known one. */
    public Optional<String> model() {
        return Optional.ofNullable(model);
    }

    /** Returns the number of SMs. */
    public int smCount() {
        return smCount;
    }

    /** Returns the major number of the compute capability. */
    public int major() {
        return major;
    }

    /** Returns the minor number of the compute capability. */
    public int minor() {
        return minor;
    }

    /** Returns the compute capability as it is written, such as {@code 9.0}. */
    public String computeCapability() {
        return major + "." + minor;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Gpu gpu && smCount == gpu.smCount && major == gpu.major && minor == gpu.minor;
    }

    @Override
    public int hashCode() {
        return Objects.hash(smCount, major, minor);
    }

    @Override
    public String toString() {
        return model().orElse("GPU") + " (" + smCount + " SMs, compute capability " + computeCapability() + ")";
    }
}

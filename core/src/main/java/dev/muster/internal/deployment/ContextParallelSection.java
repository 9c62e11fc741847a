package dev.muster.internal.deployment;

import dev.muster.mapping.ContextSettings;
import dev.muster.mapping.ContextSettings.AllGather;
import dev.muster.mapping.ContextSettings.Halo;
import dev.muster.scan.ScanKernelProvider;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** {@code context_parallel}: how the ranks of a cp group scan and exchange a sequence. */
final class ContextParallelSection implements DeploymentSection {
    private static final List<String> KEYS =
            List.of("scan_backend", "allgather_impl", "halo_impl", "block_fusion", "triton_block_fusion");
    private static final List<String> SCAN_BACKENDS = List.of("java", "aparapi", "torch", "triton");

    private Optional<String> scanBackend = Optional.empty();
    private Optional<AllGather> allGather = Optional.empty();
    private Optional<Halo> halo = Optional.empty();
    private Optional<Boolean> blockFusion = Optional.empty();

    @Override
    public List<String> keys() {
        return List.of("context_parallel");
    }

    @Override
    public void read(SectionKeys file) {
        file.read("context_parallel", whole -> {
            SectionKeys section = SectionKeys.only(whole, KEYS);
            section.read("scan_backend", field -> scanBackend = scanBackend(field));
            section.read("allgather_impl", field -> allGather = constant(field, AllGather.class));
            section.read("halo_impl", field -> halo = constant(field, Halo.class));
            readBlockFusion(section);
        });
    }

    /** Returns the settings that were given. */
    ContextSettings.Builder settings() {
        ContextSettings.Builder settings = ContextSettings.builder();
        scanBackend.ifPresent(settings::scanBackend);
        allGather.ifPresent(settings::allGather);
        halo.ifPresent(settings::halo);
        blockFusion.ifPresent(settings::blockFusion);
        return settings;
    }

    /** Reads one of Muster's kernels or, failing that, one on the class path. */
    private static Optional<String> scanBackend(YamlField field) {
        String name = field.text().orElse("");
        boolean own = SCAN_BACKENDS.contains(name.toLowerCase(Locale.ROOT));
        return !own && isInstalled(name) ? Optional.of(name) : field.choice(SCAN_BACKENDS);
    }

    private static boolean isInstalled(String kernel) {
        try {
            return ServiceLoader.load(ScanKernelProvider.class).stream()
                    .anyMatch(provider -> provider.get().name().equals(kernel));
        } catch (ServiceConfigurationError _) {
            return false;
        }
    }

    private static <E extends Enum<E>> Optional<E> constant(YamlField field, Class<E> type) {
        List<String> words = Arrays.stream(type.getEnumConstants())
                .map(constant -> constant.name().toLowerCase(Locale.ROOT))
                .toList();
        return field.choice(words).map(word -> Enum.valueOf(type, word.toUpperCase(Locale.ROOT)));
    }

    private void readBlockFusion(SectionKeys section) {
        Optional<YamlField> current = section.get("block_fusion");
        Optional<YamlField> synonym = section.get("triton_block_fusion");
        if (current.isPresent()) {
            synonym.ifPresent(field -> field.refuse("triton_block_fusion means block_fusion; remove one of them"));
        }
        current.or(() -> synonym).ifPresent(field -> blockFusion = field.flag());
    }
}

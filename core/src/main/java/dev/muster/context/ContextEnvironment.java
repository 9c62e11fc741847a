package dev.muster.context;

import dev.muster.mapping.ContextSettings;
import dev.muster.mapping.ContextSettings.AllGather;
import dev.muster.mapping.ContextSettings.Halo;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * The {@code CP_} environment variables, which launch scripts for PyTorch code set. They supply the settings that
 * neither the program nor the deployment file gives.
 */
final class ContextEnvironment {
    private static final Set<String> TRUE = Set.of("true", "1", "yes", "on");

    private static final List<Variable> VARIABLES = List.of(
            new Variable(
                    "CP_SCAN_BACKEND",
                    "scan_backend",
                    List.of("java", "aparapi", "torch", "triton"),
                    ContextSettings.Builder::scanBackend),
            new Variable(
                    "CP_ALLGATHER_IMPL",
                    "allgather_impl",
                    List.of("collective", "list", "p2p"),
                    (builder, word) -> builder.allGather(AllGather.valueOf(word.toUpperCase(Locale.ROOT)))),
            new Variable(
                    "CP_HALO_IMPL",
                    "halo_impl",
                    List.of("collective", "p2p"),
                    (builder, word) -> builder.halo(Halo.valueOf(word.toUpperCase(Locale.ROOT)))),
            new Variable(
                    "CP_TRITON_BLOCK_FUSION",
                    "block_fusion",
                    List.of("false", "true", "0", "1", "no", "yes", "off", "on"),
                    (builder, word) -> builder.blockFusion(TRUE.contains(word))));

    private record Variable(
            String name, String key, List<String> words, BiConsumer<ContextSettings.Builder, String> setter) {}

    private ContextEnvironment() {}

    /**
     * Returns settings in which all are given.
     *
     * @param warn takes the name of each variable that was read, and the warning about it
     */
    static ContextSettings resolve(ContextSettings given, Settings settings, BiConsumer<String, String> warn) {
        ContextSettings.Builder builder = given.toBuilder()
                .scanBackend(given.scanBackend())
                .allGather(given.allGather())
                .halo(given.halo())
                .blockFusion(given.blockFusion());
        for (Variable variable : VARIABLES) {
            Optional<String> text = settings.get(Setting.ofString(variable.name()));
            if (text.isEmpty() || given.given().containsKey(variable.key())) {
                continue;
            }
            String word = text.get().toLowerCase(Locale.ROOT);
            boolean known = variable.words().contains(word);
            if (known) {
                variable.setter().accept(builder, word);
            }
            String key = "context_parallel." + variable.key();
            String value = builder.build().given().get(variable.key());
            warn.accept(
                    variable.name(),
                    known
                            ? variable.name() + " is set; move it to the deployment file as " + key + ": " + value
                            : variable.name() + " is '" + text.get() + "', not one of "
                                    + String.join(", ", variable.words()) + ", so the default, " + value
                                    + ", applies; move it to the deployment file as " + key);
        }
        return builder.build();
    }
}

package dev.muster.internal.deployment;

import static dev.muster.internal.deployment.Spelling.quote;

import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** One file's {@code shared}: a list of entries, each with a {@code select} and settings for the selected stages. */
final class SharedSettings {
    /** The most entries that are read. An entry may select every stage, so their number bounds the work. */
    private static final int MAX_ENTRIES = 256;

    private final Set<String> stages;
    private final EngineSettings engineSettings;
    private final Suggestions suggestions = new Suggestions();
    private final Map<String, StageSettings> byStage = new HashMap<>();

    private SharedSettings(Set<String> stages, EngineSettings engineSettings) {
        this.stages = stages;
        this.engineSettings = engineSettings;
    }

    /** Returns the settings of each selected stage. An entry that cannot be applied draws a warning. */
    static Map<String, StageSettings> read(YamlField list, Set<String> stages, EngineSettings engineSettings) {
        SharedSettings shared = new SharedSettings(stages, engineSettings);
        List<YamlField> entries = list.lenient().items("a list of entries such as {select: {stages: [a, b]}, gpu: 0}");
        entries.stream().limit(MAX_ENTRIES).forEach(shared::readEntry);
        if (entries.size() > MAX_ENTRIES) {
            list.warn("shared has " + entries.size() + " entries, and only the first " + MAX_ENTRIES + " are applied");
        }
        return shared.byStage;
    }

    private void readEntry(YamlField entry) {
        Optional<YamlField> select = entry.peek("select").filter(field -> field.isMap() && !field.isEmpty());
        if (select.isEmpty()) {
            entry.warn(entry.path() + " is not applied; give it a select, such as {stages: [a, b]}");
            return;
        }
        StageSettings settings = StageSettings.read(entry, SectionKeys.amongEngines(entry, StageSettings.KEYS));
        Set<String> selected = select(select.get());
        selected.stream().findFirst().ifPresent(stage -> engineSettings.readStage(stage, entry));
        Optional<String> contested = selected.stream()
                .filter(stage -> settings.conflictsWith(byStage.getOrDefault(stage, StageSettings.NONE)))
                .findFirst();
        contested.ifPresent(stage -> entry.warn(entry.path() + " replaces what an earlier entry gave " + quote(stage)
                + ", which SGLang-Omni refuses; exclude the stage from one of them"));
        selected.forEach(stage -> byStage.merge(stage, settings, (earlier, later) -> later.over(earlier)));
    }

    /** Returns the selected stages, or none if a mistake or {@code engine: true} leaves them in doubt. */
    private Set<String> select(YamlField select) {
        Set<String> selected = new LinkedHashSet<>(stages);
        for (Map.Entry<String, YamlField> selector : select.entries("a map").entrySet()) {
            YamlField field = selector.getValue();
            boolean understood = switch (selector.getKey()) {
                case "stages" -> narrow(field, selected::retainAll);
                case "exclude" -> narrow(field, selected::removeAll);
                case "engine" -> selectsAll(field);
                default -> {
                    field.warn("unknown key " + quote(selector.getKey()) + " in " + select.path() + ", so the entry is "
                            + "not applied; the keys here are stages, exclude, engine");
                    yield false;
                }
            };
            if (!understood) {
                return Set.of();
            }
        }
        if (selected.isEmpty()) {
            select.warn(select.path() + " matches no stage; change it, or remove the entry");
        }
        return selected;
    }

    private boolean narrow(YamlField list, Consumer<Set<String>> narrowing) {
        Set<String> names = new HashSet<>();
        for (YamlField item : list.isList() || list.isNull() ? list.items("a list") : List.of(list)) {
            String name = item.text().orElse("");
            if (!stages.contains(name)) {
                item.warn(list.path() + " names " + quote(name) + ", which is not a stage, so the entry is not "
                        + "applied; " + suggestions.among(name, stages, "list only the names of stages"));
                return false;
            }
            names.add(name);
        }
        narrowing.accept(names);
        return true;
    }

    private static boolean selectsAll(YamlField engine) {
        Optional<Boolean> enginesOnly = engine.flag();
        if (enginesOnly.orElse(false)) {
            engine.warn(
                    engine.path() + " is true, but only SGLang-Omni's Python classes know which stages are engines, "
                            + "so the entry is not applied; list the stages in select.stages instead");
        }
        return engine.isNull() || !enginesOnly.orElse(true);
    }
}

package dev.muster.internal.deployment;

import static dev.muster.internal.deployment.Spelling.quote;

import dev.muster.topology.Stage;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;

/** {@code stages}, as a list or as a map by name, {@code stage_overrides} and {@code shared}. */
final class StagesSection implements DeploymentSection {
    private final DeploymentReport report;
    private final EngineSettings engineSettings;
    private final Suggestions suggestions = new Suggestions();
    private final Map<String, MergedStage> drafts = new LinkedHashMap<>();

    /** The key with which a file leaves its stages to a class of its engine. */
    private Optional<YamlField> configClass = Optional.empty();

    private boolean baseMissing;

    StagesSection(DeploymentReport report, EngineSettings engineSettings) {
        this.engineSettings = engineSettings;
        this.report = report;
    }

    @Override
    public List<String> keys() {
        return List.of("stages", "stage_overrides", "config_cls");
    }

    @Override
    public void read(SectionKeys file) {
        drafts.values().forEach(MergedStage::startFile);
        configClass = file.get("config_cls").filter(field -> !field.isEmpty()).or(() -> configClass);
        file.read("stages", stages -> {
            if (stages.isMap()) {
                readMap(stages, true);
            } else {
                readList(stages);
            }
        });
        file.read("stage_overrides", overrides -> readMap(overrides, false));
        file.peek("shared")
                .filter(shared -> !drafts.isEmpty()) // Outside a pipeline, the key is another engine's.
                .map(shared -> SharedSettings.read(shared, drafts.keySet(), engineSettings))
                .ifPresent(byStage ->
                        byStage.forEach((name, settings) -> draft(name).addShared(settings)));
    }

    List<Stage> stages() {
        return drafts.values().stream().map(MergedStage::toStage).toList();
    }

    /** Returns the stages without {@code shared} and {@code total_reserve_bytes}, if these change any of them. */
    Optional<List<Stage>> basicStages() {
        return drafts.values().stream().allMatch(MergedStage::isBasic)
                ? Optional.empty()
                : Optional.of(
                        drafts.values().stream().map(MergedStage::toBasicStage).toList());
    }

    /** Warns of each stage's settings that do not go together. */
    void check(OptionalLong gpuMemory) {
        drafts.values().forEach(draft -> draft.check(gpuMemory, report));
    }

    /** Refuses a file that is only the name of an engine's class, for a deployment that has nothing else to plan. */
    void refuseBareConfigClass() {
        if (configClass.isPresent()) {
            refuseMissingBase(configClass.get());
        }
    }

    private void readList(YamlField list) {
        Map<String, FileLocation> seen = new HashMap<>();
        for (YamlField item : list.items("a list of stages, or a map of stages by name")) {
            nameOf(item).ifPresent(name -> {
                FileLocation first = seen.putIfAbsent(name, item.location());
                if (first == null) {
                    YamlField stage = item.at("stages." + name);
                    readStage(name, stage, SectionKeys.amongEngines(stage, StageSettings.KEYS));
                } else {
                    item.refuse("duplicate stage " + quote(name) + ", first given on line " + first.line()
                            + "; rename or remove one of them");
                }
            });
        }
    }

    private Optional<String> nameOf(YamlField item) {
        if (!item.isMap()) {
            if (!item.isNull()) {
                item.expected("a map such as {name: decode, process: main}");
            }
            return Optional.empty();
        }
        Optional<YamlField> name = item.peek("name").filter(field -> !field.isNull());
        if (name.isPresent()) {
            return name.get().name();
        }
        SectionKeys entry = SectionKeys.amongEngines(item, StageSettings.KEYS);
        if (entry.get("name").filter(field -> !field.isNull()).isEmpty()) {
            item.refuse("this stage has no name; add one");
        }
        StageSettings.read(item, entry); // Only for the errors in its other keys.
        return Optional.empty();
    }

    private void readMap(YamlField map, boolean mayDefine) {
        Map<String, YamlField> entries = map.entries("a map of stages by name");
        if (drafts.isEmpty() && !entries.isEmpty() && (!mayDefine || adjustsConfigClass(entries.values()))) {
            refuseMissingBase(map);
        }
        entries.forEach((name, field) -> {
            if (!YamlField.isName(name)) {
                field.refuse("the stage " + quote(name) + " needs " + YamlField.NAME);
                return;
            }
            boolean known = drafts.containsKey(name);
            // A known stage keeps the line of its definition, for the problems that no single key is to blame for.
            YamlField stage = known ? field.renamed("stages." + name) : field.at("stages." + name);
            SectionKeys entry = SectionKeys.amongEngines(stage, StageSettings.KEYS);
            entry.read("name", other -> checkSameName(name, other));
            if (known || (mayDefine && isDefinition(entry))) {
                readStage(name, stage, entry);
                return;
            }
            StageSettings.read(stage, entry); // Only for the errors in its keys.
            if (!baseMissing) {
                String fallback = mayDefine ? "give it a process to define it" : "list it under stages";
                field.refuse(map.path() + " adjusts " + quote(name) + ", which is not a stage so far; "
                        + suggestions.among(name, drafts.keySet(), fallback));
            }
        });
    }

    private void readStage(String name, YamlField entry, SectionKeys keys) {
        draft(name).add(StageSettings.read(entry, keys));
        engineSettings.readStage(name, entry);
        if (report.isSpoiled(entry.pathOf("tp_size"))) {
            report.markUnreadable(entry.path()); // Without its size, a stage's process and GPUs cannot be judged.
        }
    }

    /** Returns whether an entry says where its stage runs, which one that only adjusts a stage need not. */
    private static boolean isDefinition(SectionKeys entry) {
        return entry.get("process").isPresent()
                || entry.get("tp_size").isPresent()
                || entry.get("parallelism").isPresent();
    }

    /**
     * Returns whether a map of stages only adjusts those of a Python class. A map that defines a whole pipeline names
     * at least one process.
     */
    private boolean adjustsConfigClass(Collection<YamlField> entries) {
        Predicate<YamlField> hasProcess = entry -> entry.peek("process").isPresent();
        return configClass.isPresent() && entries.stream().noneMatch(hasProcess);
    }

    private MergedStage draft(String name) {
        return drafts.computeIfAbsent(name, MergedStage::new);
    }

    private static void checkSameName(String key, YamlField field) {
        field.name()
                .filter(name -> !name.equals(key))
                .ifPresent(name -> field.refuse(
                        "the stage " + quote(key) + " cannot also be named " + quote(name) + "; remove its name"));
    }

    private void refuseMissingBase(YamlField field) {
        if (baseMissing) {
            return;
        }
        baseMissing = true;
        String origin = configClass
                .flatMap(YamlField::name)
                .map(name -> "the stages are defined by its config_cls " + quote(name) + ", which Muster cannot run,")
                .orElse("no stages are defined before it,");
        field.refuse("this file is an overlay: " + origin + " and must be given; put a file that lists the stages "
                + "before this one");
        List.of("stages", "processes", "fused_stages").forEach(report::markUnreadable);
    }
}

package dev.muster.internal.deployment;

import dev.muster.internal.limits.Limits;
import dev.muster.partition.Division;
import dev.muster.partition.PartitionRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** {@code pdmux}, whose keys may also stand at the top level, as they do in SGLang's PD-multiplexing file. */
final class PartitionSection implements DeploymentSection {
    static final List<String> SETTINGS = List.of(
            "sm_group_num",
            "manual_divisions",
            "decode_bs_divisor",
            "split_forward_token_budget",
            "overlap_decode_full_sm");

    private static final String ROW = "three whole numbers, [prefill_sm, decode_sm, decode_bs_threshold]";

    private final DeploymentReport report;
    private boolean given;
    private Optional<Integer> divisionCount = Optional.empty();
    private List<Division> divisions = List.of();
    private Optional<Integer> decodeBatchDivisor = Optional.empty();
    private Optional<Integer> prefillTokenBudget = Optional.empty();

    PartitionSection(DeploymentReport report) {
        this.report = report;
    }

    @Override
    public List<String> keys() {
        return Stream.concat(Stream.of("pdmux"), SETTINGS.stream()).toList();
    }

    @Override
    public void read(SectionKeys file) {
        Optional<SectionKeys> section = file.get("pdmux").map(field -> SectionKeys.only(field, SETTINGS));
        for (String key : SETTINGS) {
            Optional<YamlField> inside = section.flatMap(keys -> keys.get(key));
            Optional<YamlField> outside = file.get(key);
            if (inside.isPresent()) {
                outside.ifPresent(field -> field.refuse(key + " is also given in pdmux; remove one of them"));
            }
            inside.or(() -> outside).ifPresent(field -> set(key, field.at("pdmux." + key)));
        }
    }

    /**
     * Returns the request, if the files ask for partitions.
     *
     * @param complete whether the files have the last word, so that they must give what has no default in a file
     */
    Optional<PartitionRequest.Builder> request(boolean complete) {
        if (!given) {
            return Optional.empty();
        }
        PartitionRequest.Builder request = PartitionRequest.builder().manualDivisions(divisions);
        if (divisionCount.isEmpty()) {
            int fitting = divisions.size() + 2;
            if (complete) {
                report.addUnlessSpoiled(
                        "pdmux.sm_group_num",
                        "sm_group_num is missing; set it to the number of divisions plus 2"
                                + (divisions.isEmpty() ? ", such as 8" : ", which is " + fitting));
            }
            if (!divisions.isEmpty()) {
                request.divisionCount(fitting);
            }
        }
        divisionCount.ifPresent(request::divisionCount);
        decodeBatchDivisor.ifPresent(request::decodeBatchDivisor);
        prefillTokenBudget.ifPresent(request::prefillTokenBudget);
        return Optional.of(request);
    }

    private void set(String key, YamlField field) {
        if (!given && !field.isNull()) {
            given = true;
            report.locate("pdmux", field.location());
        }
        switch (key) {
            case "sm_group_num" -> divisionCount = field.integer(Limits.MIN_DIVISION_COUNT, Integer.MAX_VALUE);
            case "manual_divisions" -> divisions = divisions(field);
            case "decode_bs_divisor" -> decodeBatchDivisor = field.integer(1, Integer.MAX_VALUE);
            case "split_forward_token_budget" -> prefillTokenBudget = field.integer(1, Integer.MAX_VALUE);
            case "overlap_decode_full_sm" -> refuseOverlap(field);
            default -> throw new AssertionError(key);
        }
    }

    private static void refuseOverlap(YamlField field) {
        if (field.flag().orElse(false)) {
            field.refuse("overlap_decode_full_sm lets decode run on prefill's SMs, but Muster's partitions are "
                    + "disjoint; remove it, and give decode its own SMs in manual_divisions");
        }
    }

    private List<Division> divisions(YamlField list) {
        List<Division> rows = new ArrayList<>();
        for (YamlField item : list.items("a list of rows of " + ROW)) {
            // An unreadable row keeps its place, so that the others are still counted and checked as they stand.
            rows.add(division(item.at(item.path())).orElseGet(() -> {
                report.markUnreadable(item.path());
                return new Division(0, 0, 0);
            }));
        }
        return rows;
    }

    private static Optional<Division> division(YamlField row) {
        List<YamlField> cells = row.isList() ? row.items(ROW) : List.of();
        if (cells.size() != 3 || cells.stream().anyMatch(YamlField::isNull)) {
            row.refuse("a row of manual_divisions must be " + ROW);
            return Optional.empty();
        }
        List<Integer> values = cells.stream()
                .flatMap(cell -> cell.integer(0, Integer.MAX_VALUE).stream())
                .toList();
        return values.size() == 3
                ? Optional.of(new Division(values.get(0), values.get(1), values.get(2)))
                : Optional.empty();
    }
}

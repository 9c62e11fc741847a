package dev.muster.internal.deployment;

import static java.util.Comparator.comparingInt;

import dev.muster.partition.Gpu;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds the known GPUs whose names are nearest to an unknown one. */
final class GpuNames {
    private static final int SUGGESTIONS = 3;
    private static final int MIN_SHARED = 2;
    private static final Pattern IGNORED = Pattern.compile("nvidia|geforce|tesla|\\b\\d{1,4} ?gb|[^a-z\\d]");

    private GpuNames() {}

    /** Returns the message for a name that is no known model's. */
    static String unknown(String name) {
        String advice = name.toLowerCase(Locale.ROOT).matches("(?s).*\\bmig\\b.*")
                ? "a MIG instance has only part of its GPU's SMs and memory."
                : suggestion(name);
        return "unknown GPU " + Spelling.quote(name) + "; " + advice
                + " Describe any other as {sm_count: 132, compute_capability: 9.0}";
    }

    private static String suggestion(String name) {
        List<String> known =
                Gpu.models().stream().flatMap(gpu -> gpu.model().stream()).toList();
        String wanted = plain(name);
        Optional<String> nearest = Spelling.nearest(wanted, known, 1);
        List<String> near = known.stream()
                .filter(model -> nearest.filter(model::equals).isEmpty())
                .filter(model -> sharedStart(wanted, plain(model)) >= MIN_SHARED)
                .sorted(comparingInt((String model) -> -sharedStart(wanted, plain(model)))
                        .thenComparingInt(String::length))
                .limit(nearest.isPresent() ? SUGGESTIONS - 1 : SUGGESTIONS)
                .toList();
        String others = String.join(", ", near) + ".";
        if (nearest.isPresent()) {
            return "did you mean '" + nearest.get() + "'?" + (near.isEmpty() ? "" : " Also near: " + others);
        }
        return near.isEmpty() ? "known ones include a100, h100, b200 and rtx-4090." : "the nearest known: " + others;
    }

    private static String plain(String name) {
        return IGNORED.matcher(name.toLowerCase(Locale.ROOT)).replaceAll("");
    }

    private static int sharedStart(String a, String b) {
        int length = 0;
        while (length < Math.min(a.length(), b.length()) && a.charAt(length) == b.charAt(length)) {
            length++;
        }
        return length;
    }
}

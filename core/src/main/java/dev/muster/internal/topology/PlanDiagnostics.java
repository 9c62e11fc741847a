package dev.muster.internal.topology;

import static java.util.stream.Collectors.joining;

import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;

/** The problems and warnings of one planning run. Planning goes on after a problem, so that one report has them all. */
final class PlanDiagnostics {
    private static final int MAX_LISTED = 8;

    private final List<Problem> problems = new ArrayList<>();
    private final List<String> warnings = new ArrayList<>();

    void refuse(String key, String message) {
        problems.add(new Problem(key, message));
    }

    void warn(String message) {
        warnings.add(message);
    }

    List<String> warnings() {
        return warnings;
    }

    void throwIfRefused() {
        if (!problems.isEmpty()) {
            throw new PlanException(problems);
        }
    }

    /** Lists the first few items, so that a message about thousands stays one line. */
    static <T> String some(Collection<T> items, Function<T, String> describe) {
        String listed = items.stream().limit(MAX_LISTED).map(describe).collect(joining(", "));
        return items.size() > MAX_LISTED ? listed + " and " + (items.size() - MAX_LISTED) + " more" : listed;
    }
}

package dev.muster.internal.deployment;

import static java.util.Comparator.comparingInt;

import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects the problems of the reader and of the planners, and the reader's warnings, and gives each its file and line.
 * Not safe for concurrent use.
 */
public final class DeploymentReport {
    private static final int MAX_LISTED = 1000;

    private record Finding(@Nullable FileLocation location, Problem problem) {
        Problem located() {
            return location == null ? problem : new Problem(problem.key(), location + ": " + problem.message());
        }
    }

    private final List<Path> files;
    private final List<Finding> findings = new ArrayList<>();
    private final Map<String, FileLocation> locations = new HashMap<>();
    private final Set<String> spoiled = new HashSet<>();
    private final List<String> warnings = new ArrayList<>();
    private int unlisted;
    private int unlistedWarnings;

    DeploymentReport(List<Path> files) {
        this.files = files;
    }

    /** Returns the planner's result, or adds the problems for which it refused. */
    public <T> Optional<T> attempt(Supplier<T> planner) {
        try {
            return Optional.of(planner.get());
        } catch (PlanException e) {
            e.problems().forEach(problem -> addUnlessSpoiled(problem.key(), problem.message()));
            return Optional.empty();
        }
    }

    /** Adds a problem at the line that last set the key, or else the nearest of its parents. */
    public void add(String key, String message) {
        keep(new Finding(locationOf(key), new Problem(key, message)));
    }

    /** Adds a warning at the line that last set the key, or else the nearest of its parents. */
    public void warn(String key, String message) {
        warn(locationOf(key), message);
    }

    void warn(@Nullable FileLocation location, String message) {
        if (warnings.size() < MAX_LISTED) {
            warnings.add(location == null ? message : location + ": " + message);
        } else {
            unlistedWarnings++;
        }
    }

    /** Returns what is allowed in the files but probably not meant. */
    public List<String> warnings() {
        Stream<String> rest =
                unlistedWarnings == 0 ? Stream.empty() : Stream.of("and " + unlistedWarnings + " more warnings");
        return Stream.concat(warnings.stream().distinct(), rest).toList();
    }

    /** Adds a problem unless it would only echo one with the same key or one of its parents. */
    public void addUnlessSpoiled(String key, String message) {
        if (keyAndParents(key).noneMatch(spoiled::contains)) {
            add(key, message);
        }
    }

    void addUnlocated(String key, String message) {
        keep(new Finding(null, new Problem(key, message)));
    }

    void add(FileLocation location, String key, String message) {
        keep(new Finding(location, new Problem(key, message)));
    }

    /** Notes where a key was set. */
    void locate(String key, FileLocation location) {
        locations.put(key, location);
    }

    /** Reports problems with a missing key at the line of another key, which needs it. */
    void locateAt(String key, String other) {
        Optional.ofNullable(locations.get(other)).ifPresent(location -> locate(key, location));
    }

    boolean isSpoiled(String key) {
        return spoiled.contains(key);
    }

    /**
     * Marks a key's value as unreadable. The planners' problems with this key and those beneath it are then dropped,
     * since they would only repeat that error.
     */
    void markUnreadable(String key) {
        spoiled.add(key);
    }

    /**
     * Ends planning if anything was wrong.
     *
     * @throws PlanException with every problem, in the order of files and lines
     */
    public void throwIfAny() {
        if (findings.isEmpty()) {
            return;
        }
        Stream<Problem> listed = findings.stream()
                .sorted(comparingInt(this::fileIndex).thenComparingInt(DeploymentReport::line))
                .map(Finding::located)
                .distinct();
        Stream<Problem> rest = unlisted == 0
                ? Stream.empty()
                : Stream.of(new Problem("", "and " + unlisted + " more problems; fix those above first"));
        throw new PlanException(Stream.concat(listed, rest).toList());
    }

    private @Nullable FileLocation locationOf(String key) {
        return keyAndParents(key)
                .flatMap(candidate -> Stream.ofNullable(locations.get(candidate)))
                .findFirst()
                .orElse(null);
    }

    private void keep(Finding finding) {
        if (findings.size() < MAX_LISTED) {
            findings.add(finding);
        } else {
            unlisted++;
        }
    }

    private int fileIndex(Finding finding) {
        FileLocation location = finding.location();
        return location == null ? files.size() : files.indexOf(location.file());
    }

    private static int line(Finding finding) {
        FileLocation location = finding.location();
        return location == null ? 0 : location.line();
    }

    private static Stream<String> keyAndParents(String key) {
        return Stream.iterate(
                key, path -> !path.isEmpty(), path -> path.substring(0, Math.max(0, path.lastIndexOf('.'))));
    }
}

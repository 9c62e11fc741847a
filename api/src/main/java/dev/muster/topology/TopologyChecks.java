package dev.muster.topology;

import dev.muster.internal.limits.Limits;
import java.util.List;

/** The argument checks that this package's builders share. */
final class TopologyChecks {
    private TopologyChecks() {}

    static String name(String what, String name) {
        if (name.isBlank()
                || name.length() > Limits.MAX_NAME_LENGTH
                || name.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException(
                    what + " must have 1 to " + Limits.MAX_NAME_LENGTH + " characters, none a control character");
        }
        return name;
    }

    static int atLeast(String what, int min, int value) {
        if (value < min) {
            throw new IllegalArgumentException(what + "=" + value + " must be " + min + " or more");
        }
        return value;
    }

    static long bytes(String what, long value) {
        if (value < 1 || value > Limits.MAX_GPU_BYTES) {
            throw new IllegalArgumentException(what + "=" + value + " must be from 1 to " + Limits.MAX_GPU_BYTES);
        }
        return value;
    }

    static double fraction(String what, double value) {
        if (!(value > 0 && value <= 1)) {
            throw new IllegalArgumentException(what + "=" + value + " must be above 0 and at most 1");
        }
        return value;
    }

    static List<Integer> gpuIds(List<Integer> ids) {
        ids.forEach(id -> atLeast("GPU id", 0, id));
        return List.copyOf(ids);
    }
}

package dev.muster.mapping;

import dev.muster.internal.limits.Limits;
import java.util.List;

/** The argument checks that the builders of requests and of rank maps share. */
final class SizeChecks {
    private SizeChecks() {}

    static int checkCount(String name, int count) {
        if (count < 1 || count > Limits.MAX_WORLD_SIZE) {
            throw new IllegalArgumentException(name + "=" + count + " must be from 1 to " + Limits.MAX_WORLD_SIZE);
        }
        return count;
    }

    static int checkSize(Axis axis, int size) {
        if (axis == Axis.MOE_TP_EP) {
            throw new IllegalArgumentException("the size of " + axis + " follows from other axes; set "
                    + axis.layer().axes() + " instead");
        }
        return checkCount(axis.key(), size);
    }

    static List<Integer> checkPpLayers(List<Integer> counts) {
        List<Integer> copy = List.copyOf(counts);
        copy.forEach(count -> checkCount("a pp stage's layers", count));
        return copy;
    }

    static int checkGpuId(int id) {
        if (id < 0) {
            throw new IllegalArgumentException("baseGpuId=" + id + " must be 0 or more");
        }
        return id;
    }
}

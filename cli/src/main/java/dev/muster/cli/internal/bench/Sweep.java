package dev.muster.cli.internal.bench;

import dev.muster.collective.Capabilities;
import java.util.List;

/** All the calls to measure, in the order of the report. */
record Sweep(List<SizeSeries> series) {
    /** Leaves out what a backend does not declare, unless that is everything: then the first call will say why. */
    Sweep within(Capabilities capabilities) {
        List<SizeSeries> supported = series.stream()
                .filter(each -> capabilities.types().contains(each.type()))
                .filter(each ->
                        !each.operation().reduces() || capabilities.reductions().contains(each.op()))
                .toList();
        return supported.isEmpty() ? this : new Sweep(supported);
    }

    long largestBytes() {
        return series.stream()
                .mapToLong(each -> each.bytes(each.counts().getLast()))
                .max()
                .orElseThrow();
    }
}

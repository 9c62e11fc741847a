package dev.muster.cli.internal.rehearse;

import static dev.muster.cli.internal.rehearse.model.Architecture.HIDDEN;

import dev.muster.Plan;
import dev.muster.cli.internal.rehearse.RankReport.Result;
import dev.muster.cli.internal.rehearse.model.Architecture;
import dev.muster.cli.internal.rehearse.model.Batch;
import dev.muster.cli.internal.rehearse.model.Rows;
import dev.muster.cli.internal.rehearse.model.Tower;
import dev.muster.cli.internal.rehearse.reference.ReferenceModel;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Holds the rows of any number of ranks against the unsharded model, and remembers the worst. */
final class Comparison {
    private final Plan plan;
    private final Map<String, ReferenceModel> models = new HashMap<>();
    private final Map<Key, List<double[]>> expected = new HashMap<>();
    private long rows;
    private double worst;
    private String worstPlace = "";

    private record Key(String stage, Batch batch, int replica) {}

    Comparison(Plan plan) {
        this.plan = plan;
    }

    void add(int rank, Result result) {
        Rows actual = result.rows();
        ReferenceModel model = models.computeIfAbsent(result.stage(), stage -> model(stage, rank));
        List<double[]> reference = expected.computeIfAbsent(
                new Key(result.stage(), actual.batch(), actual.replica()), key -> model.run(key.batch, key.replica));
        for (int row = 0; row < actual.values().length / HIDDEN; row++) {
            double error = error(actual.values(), row * HIDDEN, reference.get(actual.first() + row));
            // Unlike >, this puts NaN above every number.
            if (Double.compare(error, worst) > 0) {
                worst = error;
                worstPlace = "rank " + rank + (result.stage().isEmpty() ? "" : ", stage " + result.stage()) + ", "
                        + actual.batch().phase().name().toLowerCase(Locale.ROOT) + " step "
                        + actual.batch().step() + ", row " + (actual.first() + row);
            }
            rows++;
        }
    }

    private ReferenceModel model(String stage, int rank) {
        return plan.topology()
                .map(topology -> ReferenceModel.of(
                        new Tower(stage, topology.group(stage, rank).members().size())))
                .orElseGet(
                        () -> ReferenceModel.of(Architecture.of(plan.mapping().orElseThrow())));
    }

    /** Returns a row's largest error, relative to its largest element. */
    private static double error(float[] actual, int start, double[] expected) {
        double error = 0;
        double scale = 0;
        for (int i = 0; i < expected.length; i++) {
            error = Math.max(error, Math.abs(actual[start + i] - expected[i]));
            scale = Math.max(scale, Math.abs(expected[i]));
        }
        return error / scale;
    }

    long rows() {
        return rows;
    }

    double worst() {
        return worst;
    }

    String worstPlace() {
        return worstPlace;
    }
}

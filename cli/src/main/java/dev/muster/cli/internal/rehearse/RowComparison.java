package dev.muster.cli.internal.rehearse;

import static dev.muster.cli.internal.rehearse.model.SeededArchitecture.HIDDEN;

import dev.muster.Plan;
import dev.muster.cli.internal.rehearse.RankReport.Result;
import dev.muster.cli.internal.rehearse.model.MlpStack;
import dev.muster.cli.internal.rehearse.model.OutputRows;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.cli.internal.rehearse.reference.ReferenceModel;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Compares the rows of a seeded model, from any number of ranks, with those of the unsharded one. */
final class RowComparison {
    private final Plan plan;
    private final Map<String, ReferenceModel> models = new HashMap<>();
    private final Map<Key, List<double[]>> expected = new HashMap<>();

    private record Key(String stage, RequestBatch batch, int replica) {}

    RowComparison(Plan plan) {
        this.plan = plan;
    }

    Deviation of(int rank, Result result) {
        OutputRows actual = result.rows();
        ReferenceModel model = models.computeIfAbsent(result.stage(), stage -> model(stage, rank));
        List<double[]> reference = expected.computeIfAbsent(
                new Key(result.stage(), actual.batch(), actual.replica()), key -> model.run(key.batch, key.replica));
        String place = "rank " + rank + (result.stage().isEmpty() ? "" : ", stage " + result.stage()) + ", "
                + actual.batch().phase().name().toLowerCase(Locale.ROOT) + " step "
                + actual.batch().step() + ", row ";
        Deviation deviation = Deviation.NONE;
        for (int i = 0; i < actual.values().length / HIDDEN; i++) {
            int row = actual.first() + i;
            deviation = deviation.plus(Deviation.ofRow(actual.values(), i * HIDDEN, reference.get(row), place + row));
        }
        return deviation;
    }

    private ReferenceModel model(String stage, int rank) {
        return plan.topology()
                .map(topology -> ReferenceModel.of(new MlpStack(
                        stage, topology.group(stage, rank).members().size())))
                .orElseGet(() ->
                        ReferenceModel.of(SeededArchitecture.of(plan.mapping().orElseThrow())));
    }
}

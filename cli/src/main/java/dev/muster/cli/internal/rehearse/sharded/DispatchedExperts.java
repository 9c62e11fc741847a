package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.layout.ExpertExchange;
import dev.muster.layout.Routing;
import dev.muster.memory.Buffer;
import dev.muster.model.Range;
import java.util.List;

/** Experts in the layout of moe tp: rows travel to them over the ep group, and their results travel back. */
final class DispatchedExperts implements ShardedLayer {
    private final MatrixCollectives collectives;
    private final DeviceCopy weights;
    private final ExpertExchange exchange;
    private final ExpertGate gate;
    private final List<ShardedMlp> experts;

    DispatchedExperts(ModelContext modelContext, ExpertExchange exchange, ExpertGate gate, List<ShardedMlp> experts) {
        this.exchange = exchange;
        this.gate = gate;
        this.experts = experts;
        collectives = modelContext.collectives();
        weights = new DeviceCopy(modelContext.device());
    }

    @Override
    public Matrix partial(BatchStep step, Matrix rows) {
        ExpertGate.Choices choices = gate.choose(step, rows);
        Routing routing = exchange.route(choices.experts(), rows.rows);
        Matrix input = collectives.call(rows, routing.expertRows(), (from, to) -> exchange.dispatch(routing, from, to));
        Matrix output = new Matrix(input.rows, input.columns);
        for (int local = 0; local < experts.size(); local++) {
            int first = routing.firstExpertRow(local);
            Matrix own = input.slice(new Range(first, first + routing.expertRows(local)));
            float[] result = experts.get(local).partial(own).values;
            System.arraycopy(result, 0, output.values, first * output.columns, result.length);
        }
        Buffer factors = weights.load(Buffer.wrap(choices.weights()));
        return collectives.call(output, rows.rows, (from, to) -> exchange.combine(routing, from, factors, to));
    }
}

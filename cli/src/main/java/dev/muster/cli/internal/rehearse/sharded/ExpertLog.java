package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.model.Model;
import dev.muster.model.Range;
import java.util.Arrays;
import java.util.List;

/**
 * The experts that a replica's tokens were routed to. Where two experts all but tie, rounding decides between them, and
 * the logits then differ by far more than rounding. The unsharded model therefore settles such ties as this log has them.
 */
public final class ExpertLog {
    private final int tokens;
    private final int topK;

    /** By layer and token, the ids of the k experts; zero where another rank owns the token or runs the layer. */
    private final int[] experts;

    ExpertLog(Model model, int tokens) {
        this.tokens = tokens;
        topK = model.expertsPerToken();
        experts = new int[Math.multiplyExact(model.layerCount() * topK, tokens)];
    }

    /** Returns a gate that logs its choices for the rows that a rank owns, among those of an axis's layout. */
    ExpertGate logging(int layer, ExpertGate gate, Axis axis, int rank) {
        return (step, rows) -> {
            ExpertGate.Choices choices = gate.choose(step, rows);
            Range owned = step.ownedRows(axis, rank).times(topK);
            int token = step.token(step.ownedRows(Axis.ATTENTION_TP, rank).start());
            System.arraycopy(choices.experts(), owned.start(), experts, (layer * tokens + token) * topK, owned.size());
            return choices;
        };
    }

    /** Adds up the logs of the replica's ranks, so that each has the whole. */
    void complete(ModelContext modelContext) {
        for (Axis axis : List.of(Axis.ATTENTION_TP, Axis.ATTENTION_CP, Axis.PP)) {
            if (experts.length > 0 && modelContext.size(axis) > 1) {
                modelContext.rank().group(axis).allReduce(Buffer.wrap(experts), ReduceOp.SUM);
            }
        }
    }

    /** Returns a gate for all tokens at once, which settles ties as the complete log has them. */
    ExpertGate replaying(int layer, SoftmaxGate gate) {
        int[] ofLayer = Arrays.copyOfRange(experts, layer * tokens * topK, (layer + 1) * tokens * topK);
        return (_, rows) -> gate.chooseLike(rows, ofLayer);
    }
}

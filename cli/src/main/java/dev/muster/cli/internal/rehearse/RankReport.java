package dev.muster.cli.internal.rehearse;

import dev.muster.cli.internal.rehearse.model.OutputRows;
import java.util.List;

/**
 * The results that one rank sends to rank 0.
 *
 * @param results the rows of a seeded model, for rank 0 to compare
 * @param deviation how the logits of a checkpoint compared, which the rank has done itself
 * @param tokens what the rank's replica generated from a checkpoint
 * @param problems what the rank could see for itself to be wrong
 * @param turns how prefill and decode took turns, if they did
 * @param context how the rank scanned, if it did
 */
record RankReport(
        List<Result> results,
        Deviation deviation,
        List<Integer> tokens,
        List<String> problems,
        List<GroupTraffic> traffic,
        List<MultiplexerRound> turns,
        List<ScanSetup> context) {
    /** Rows out of a stage's model, or with {@link #NO_STAGE} out of the transformer. */
    record Result(String stage, OutputRows rows) {
        static final String NO_STAGE = "";
    }
}

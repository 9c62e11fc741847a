package dev.muster.cli.internal.rehearse;

import com.google.inject.Inject;
import dev.muster.Communicator;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.cli.internal.launch.Output;
import dev.muster.cli.internal.rehearse.RankReport.Result;
import dev.muster.cli.internal.rehearse.model.MlpStack;
import dev.muster.cli.internal.rehearse.model.OutputRows;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.cli.internal.rehearse.sharded.ModelContext;
import dev.muster.cli.internal.rehearse.sharded.ShardedMlpStack;
import dev.muster.cli.internal.rehearse.sharded.ShardedModel;
import dev.muster.cli.internal.rehearse.sharded.ShardedTransformer;
import dev.muster.context.ContextParallel;
import dev.muster.mapping.Axis;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** One rank's part in a rehearsal. It is run once. */
final class Rehearsal {
    static final String PREFILL = "prefill";
    static final String DECODE = "decode";

    private final Plan plan;
    private final Rank rank;
    private final ModelContext modelContext;
    private final TrafficMeter meter;
    private final Output output;
    private final List<Result> results = new ArrayList<>();
    private final List<String> problems = new ArrayList<>();
    private final List<ContextParallel> scanners = new ArrayList<>();
    private List<MultiplexerRound> turns = List.of();

    @Inject
    Rehearsal(Plan plan, Rank rank, ModelContext modelContext, TrafficMeter meter, Output output) {
        this.plan = plan;
        this.rank = rank;
        this.modelContext = modelContext;
        this.meter = meter;
        this.output = output;
    }

    /** Rehearses with seeded weights. */
    RankReport run() throws InterruptedException {
        if (plan.topology().isPresent()) {
            rehearseStages();
        } else {
            rehearseMapping();
        }
        return new RankReport(
                results,
                Deviation.NONE,
                List.of(),
                problems,
                meter.traffic(),
                turns,
                scanners.stream().map(ScanSetup::of).toList());
    }

    /** Rehearses with a checkpoint. */
    RankReport run(Generation generation) {
        probeAxes();
        CheckpointRun run = new CheckpointRun(generation, rank, output);
        Deviation deviation = run.compare(run.generate(modelContext));
        run.wrongChoice().ifPresent(problems::add);
        return new RankReport(List.of(), deviation, run.tokens(), problems, meter.traffic(), List.of(), List.of());
    }

    /**
     * Checks the group of each axis with a {@link GroupProbe}. As in a plan's output, pp and dcp appear only where they
     * are in use.
     */
    private void probeAxes() {
        for (Axis axis : Axis.values()) {
            if (rank.mapping().size(axis) > 1 || (axis != Axis.PP && axis != Axis.ATTENTION_DCP)) {
                output.progress("checking the groups of " + axis.key());
                probe(modelContext.group(axis));
            }
        }
    }

    private void rehearseMapping() throws InterruptedException {
        probeAxes();
        SeededArchitecture shape = SeededArchitecture.of(rank.mapping());
        rehearse(Result.NO_STAGE, true, place -> {
            if (rank.mapping().size(Axis.ATTENTION_CP) > 1) {
                scanners.add(place.scanner());
            }
            return new ShardedTransformer(place, shape);
        });
    }

    private void rehearseStages() throws InterruptedException {
        output.progress("checking the stages");
        probe(modelContext.world());
        for (String stage : rank.process().stages()) {
            Communicator tp = modelContext.stageGroup(stage);
            probe(tp);
            MlpStack stack = new MlpStack(stage, tp.size());
            rehearse(stage, rank.process().gpuId().isPresent(), place -> new ShardedMlpStack(place, stack));
        }
    }

    private void probe(Communicator group) {
        meter.describe(group);
        problems.addAll(GroupProbe.problems(group, modelContext.collectives()));
    }

    private void rehearse(String stage, boolean hasGpu, Function<ModelContext, ShardedModel> model)
            throws InterruptedException {
        output.progress("making the weights");
        List<OutputRows> outputs = new ArrayList<>();
        if (hasGpu && plan.partitions().isPresent()) {
            PrefillDecodeMultiplexer multiplexer = new PrefillDecodeMultiplexer(
                    rank.partitions(),
                    model.apply(modelContext.named(PREFILL)),
                    model.apply(modelContext.named(DECODE)));
            output.progress("running prefill and decode");
            outputs.addAll(multiplexer.run());
            turns = multiplexer.turns();
        } else {
            ShardedModel only = model.apply(modelContext);
            for (int step = 0; step < RequestBatch.STEPS; step++) {
                output.progress("running step " + (step + 1) + " of " + RequestBatch.STEPS);
                outputs.add(only.start(only.prefillBatch(step)).finish());
            }
        }
        outputs.forEach(rows -> results.add(new Result(stage, rows)));
    }
}

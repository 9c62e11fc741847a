package dev.muster.cli.internal.rehearse;

import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.launch.Invocation;
import dev.muster.cli.internal.launch.Launch.Member;
import dev.muster.cli.internal.launch.LaunchOptions;
import dev.muster.cli.internal.launch.Output;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.memory.MemoryKind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code muster rehearse}. */
@Command(
        name = "rehearse",
        description = "Run a checkpoint, or a small seeded model, sharded over the ranks of a deployment, and check it "
                + "against the same model unsharded.")
public final class RehearseCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", arity = "1..*", description = "Deployment files in YAML or JSON, merged in order.")
    private List<Path> files = List.of();

    @Option(names = "--gpu", paramLabel = "MODEL", description = "The GPU to partition, such as h100; overrides gpu:.")
    private @Nullable String gpu;

    @Mixin
    private GenerationOptions generationOptions = new GenerationOptions();

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    private CommandSpec command;

    @Mixin
    private LaunchOptions options = new LaunchOptions();

    /** Creates the command for picocli to fill in. */
    public RehearseCommand() {}

    @Override
    public Integer call() throws InterruptedException {
        Plan plan = plan();
        Optional<Generation> generation =
                generationOptions.generation(Invocation.of(command).environment());
        List<String> warnings = new ArrayList<>(plan.warnings());
        if (generation.isPresent()) {
            warnings.addAll(CheckpointSupport.check(plan, generation.get()));
        } else {
            plan.mapping().ifPresent(SeededArchitecture::check);
        }
        MemoryKind kind = options.kind();
        return options.launch().run(plan, () -> {
            TrafficMeter meter = new TrafficMeter();
            return new Member(join -> join.listener(meter), (rank, output) -> {
                warnings.forEach(warning -> output.note("warning: " + warning));
                rehearse(plan, generation, rank, new RehearsalModule(rank, kind, meter, output), output);
            });
        });
    }

    private Plan plan() {
        Plan.Builder builder = Plan.builder().files(files);
        if (gpu != null) {
            builder.gpu(gpu);
        }
        Plan plan = builder.build();
        boolean hasRanks = plan.mapping().isPresent() || plan.topology().isPresent();
        return hasRanks ? plan : builder.worldSize(1).build();
    }

    private void rehearse(Plan plan, Optional<Generation> generation, Rank rank, RehearsalModule module, Output output)
            throws IOException, InterruptedException {
        RankReport own;
        try {
            own = module.rehearse(generation);
        } catch (IllegalArgumentException e) {
            // The user's input was accepted, so what a call refuses came out of an earlier call.
            throw Failure.ofRun("the rehearsal failed on rank " + rank.worldRank() + ": " + e.getMessage());
        }
        output.progress("comparing with the unsharded model");
        List<RankReport> reports = ReportGatherer.gather(rank.world(), own);
        if (rank.worldRank() == 0) {
            Verdict verdict = Verdict.of(plan, reports);
            output.result(options.json() ? VerdictJson.of(verdict) : VerdictText.of(verdict));
            if (!verdict.ok()) {
                throw Failure.ofRun("the rehearsal failed: " + String.join("; ", verdict.problems()));
            }
        }
    }
}

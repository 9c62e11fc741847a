package dev.muster.cli.internal.advise;

import dev.muster.Plan;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.plan.LinkOptions;
import dev.muster.cli.internal.plan.ModelOptions;
import dev.muster.model.Model;
import dev.muster.model.ServingOptions;
import dev.muster.model.advice.Advice;
import dev.muster.model.advice.Advisor;
import dev.muster.model.advice.Advisor.Goal;
import dev.muster.model.advice.Links;
import dev.muster.partition.Gpu;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code muster advise}. */
@Command(name = "advise", description = "Rank the ways to shard a model over some GPUs, with an engine's flags.")
public final class AdviseCommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    private CommandSpec spec;

    @Mixin
    private ModelOptions modelOptions = new ModelOptions();

    @Option(
            names = "--gpu",
            paramLabel = "MODEL",
            required = true,
            description = "A name such as h100, or a description such as '{model: h100, memory: 94GiB}'.")
    private String gpuText = "";

    @Option(names = "--gpus", paramLabel = "N", required = true, description = "The number of GPUs to use.")
    private int gpus;

    @Option(names = "--gpus-per-node", paramLabel = "K", description = "The GPUs in each node; default up to 8.")
    private @Nullable Integer gpusPerNode;

    @Option(names = "--rank-by", paramLabel = "GOAL", description = "throughput (the default) or latency.")
    private String rankBy = "throughput";

    @Mixin
    private LinkOptions linkOptions = new LinkOptions();

    @Option(names = "--top", paramLabel = "N", description = "The layouts to show and draw; default 5.")
    private int top = 5;

    @Option(names = "--json", description = "Print every layout, and every one that is out, as JSON.")
    private boolean json;

    @Option(names = "--write", paramLabel = "OUT", description = "Also write a layout as a deployment file in YAML.")
    private @Nullable Path write;

    @Option(names = "--pick", paramLabel = "N", description = "The layout to write, by its number; default 1.")
    private @Nullable Integer pick;

    @Option(names = "--svg", paramLabel = "OUT", description = "Also draw the layouts' memory and speed.")
    private @Nullable Path svg;

    /** Creates the command for picocli to fill in. */
    public AdviseCommand() {}

    @Override
    public Integer call() throws IOException {
        AdviceReport report = search();
        if (modelOptions.asksForE5m2Cache()) {
            spec.commandLine()
                    .getErr()
                    .println(
                            "warning: the flags ask for an fp8_e4m3 cache; change that to fp8_e5m2, which is as large");
        }
        boolean found = !report.advice().choices().isEmpty();
        if (found) {
            OutputFile.writeAll(files(report));
        }
        PrintWriter out = spec.commandLine().getOut();
        if (json) {
            AdviceJson.write(report, out);
        } else {
            AdviceText.lines(report).forEach(out::println);
        }
        out.flush();
        if (!found) {
            throw Failure.badInput(report.nothingFits());
        }
        return ExitCode.OK;
    }

    private AdviceReport search() {
        if (top < 1) {
            throw Failure.badInput("--top is " + top + ", but must be 1 or more");
        }
        if (pick != null && write == null) {
            throw Failure.badInput("--pick chooses the layout for --write; add --write FILE");
        }
        Goal goal = switch (rankBy.toLowerCase(Locale.ROOT)) {
            case "throughput" -> Goal.THROUGHPUT;
            case "latency" -> Goal.LATENCY;
            default -> throw Failure.badInput("--rank-by is '" + rankBy + "', but must be throughput or latency");
        };
        Gpu gpu = Plan.builder().gpu(gpuText).build().gpu().orElseThrow();
        ServingOptions options = modelOptions.serving().gpu(gpu).build();
        Model model = modelOptions
                .model()
                .orElseThrow(() -> Failure.badInput("advise needs a model; add --model with its config.json"));
        Links links = linkOptions.links(gpu);
        Advisor advisor = Advisor.of(model, options).goal(goal).links(links);
        if (gpusPerNode != null) {
            advisor.gpusPerNode(gpusPerNode);
        }
        Advice advice = advisor.advise(gpus);
        return new AdviceReport(model, options, linkOptions, links, gpus, goal, top, advice);
    }

    private List<OutputFile> files(AdviceReport report) {
        List<OutputFile> files = new ArrayList<>();
        if (write != null) {
            List<Advice.Choice> choices = report.advice().choices();
            int number = pick == null ? 1 : pick;
            if (number < 1 || number > choices.size()) {
                throw Failure.badInput("--pick is " + number + ", but must be from 1 to " + choices.size());
            }
            String yaml =
                    DeploymentFile.yaml(choices.get(number - 1), report.advice().engine());
            files.add(new OutputFile("--write", write, DeploymentFile.HEADER, yaml));
        }
        if (svg != null) {
            files.add(new OutputFile("--svg", svg, "<svg", AdvicePicture.draw(report)));
        }
        return files;
    }
}

package dev.muster.cli.internal.launch;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.Simulation;
import dev.muster.provider.Setting;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;

/**
 * Runs a command's task on all of its ranks: as threads if asked, as one rank if a launcher started this process, and
 * otherwise as child JVMs.
 *
 * <p>A child gets the same command line, and so comes to the same call, where it is a rank. What a command does before
 * that call therefore happens once more for each rank: it should check its input, and print nothing.
 */
public final class Launch {
    /** More is surely a slip, and would bring the machine down before it failed. */
    private static final int MOST_THREADS = 1024;

    private static final int MOST_JVMS = 128;

    private final CommandSpec command;
    private final JoinOptions.Builder options;
    private final boolean threads;
    private boolean bind;

    Launch(CommandSpec command, JoinOptions.Builder options, boolean threads) {
        this.command = command;
        this.options = options;
        this.threads = threads;
    }

    /** Returns the options with which every rank will join, for the command to add to. */
    public JoinOptions.Builder options() {
        return options;
    }

    /** Binds each child JVM to cores of its own. */
    public Launch bind() {
        bind = true;
        return this;
    }

    /** Returns the size of the world if this process is one rank of a launcher's. */
    public OptionalInt givenWorldSize() {
        return threads ? OptionalInt.empty() : options.build().worldSize();
    }

    /** Runs a task on the ranks of a plan, and returns the command's exit status unless it throws {@link Failure}. */
    public int run(Plan plan, RankTask task) throws InterruptedException {
        return run(plan, () -> new Member(UnaryOperator.identity(), task));
    }

    /** Runs the ranks of a plan, each as a member of its own that is made before the rank joins. */
    public int run(Plan plan, Supplier<Member> members) throws InterruptedException {
        return run(plan.worldSize(), Simulation.of(plan), own -> Muster.join(plan, own), members);
    }

    /** Runs a task on a world without a plan. */
    public int run(int ranks, RankTask task) throws InterruptedException {
        return run(ranks, Simulation.of(ranks), Muster::join, () -> new Member(UnaryOperator.identity(), task));
    }

    /**
     * One rank's part, for a command whose ranks do not all join alike.
     *
     * @param options adds what is the rank's own, such as a listener
     * @param task what the rank then does
     */
    public record Member(UnaryOperator<JoinOptions.Builder> options, RankTask task) {}

    private int run(int ranks, Simulation simulation, Function<JoinOptions, Rank> join, Supplier<Member> members)
            throws InterruptedException {
        Invocation invocation = Invocation.of(command);
        if (invocation.variable(ChildOutput.VARIABLE).isPresent()) {
            return asChild(join, members.get());
        }
        check(ranks);
        try (Screen screen = Screen.of(command)) {
            if (threads) {
                asThreads(simulation, Stream.generate(members).limit(ranks).toList(), screen);
            } else if (givenWorldSize().isPresent()) {
                asRank(join, members.get(), screen);
            } else {
                List<String> arguments =
                        command.root().commandLine().getParseResult().originalArgs();
                new ChildJvms(invocation, arguments, bind).run(ranks, screen);
            }
        }
        return ExitCode.OK;
    }

    /** Refuses a run that cannot start. Running does so too; this is for a command that prepares much for each rank. */
    public void check(int ranks) {
        OptionalInt given = givenWorldSize();
        if (given.isPresent() && given.getAsInt() != ranks) {
            throw Failure.badInput("this run has " + ranks + " ranks, but the launcher started " + given.getAsInt()
                    + "; make the two agree");
        }
        if (given.isEmpty() && ranks > (threads ? MOST_THREADS : MOST_JVMS)) {
            throw Failure.badInput(ranks + " ranks are too many for one machine: the limit is " + MOST_JVMS
                    + " processes, or " + MOST_THREADS + " with --threads");
        }
        if (bind && (threads || given.isPresent())) {
            throw Failure.badInput("--bind binds the processes that this command starts, and it starts none "
                    + (threads ? "with --threads" : "under a launcher; ask the launcher to bind them"));
        }
        // Read here, a bad value is bad input; read by a backend, it would be a failed run.
        var settings = options.build().settings();
        List.of(Setting.LANES, Setting.LANE_THREADS, Setting.STAGING_BYTES).forEach(settings::get);
    }

    private JoinOptions optionsOf(Member member) {
        return member.options().apply(options.build().toBuilder()).build();
    }

    private void asThreads(Simulation simulation, List<Member> members, Output output) {
        output.progress("starting " + members.size() + " threads");
        simulation
                .with(rank -> optionsOf(members.get(rank)))
                .run(rank -> members.get(rank.worldRank()).task().run(rank, heard(rank, output)));
    }

    private void asRank(Function<JoinOptions, Rank> join, Member member, Output output) {
        try (Rank rank = join.apply(optionsOf(member))) {
            member.task().run(rank, heard(rank, output));
        } catch (Exception | OutOfMemoryError e) {
            throw Failure.of(e);
        }
    }

    private int asChild(Function<JoinOptions, Rank> join, Member member) {
        ChildOutput relay = new ChildOutput(command.commandLine().getOut());
        try (Rank rank = join.apply(optionsOf(member))) {
            try {
                member.task().run(rank, heard(rank, relay));
                return ExitCode.OK;
            } catch (Exception | OutOfMemoryError e) {
                // Told before the rank closes, which makes its peers fail and the parent end them all.
                return relay.fail(e);
            }
        } catch (RuntimeException e) {
            return relay.fail(e);
        }
    }

    private static Output heard(Rank rank, Output output) {
        return rank.worldRank() == 0 ? output : Output.NONE;
    }
}

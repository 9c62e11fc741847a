package dev.muster.it.soak;

import static java.util.stream.Collectors.joining;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/** The program of a rank's process. It takes orders on its input, reports on its output, and ends with its input. */
final class SoakRank {
    private final RunDirectories directories;
    private final int worldSize;
    private final DefectiveBackend defect;
    private final SharedProgress progress;
    private final ObjectOutputStream reports = new ObjectOutputStream(System.out);

    private SoakRank(RunDirectories directories, int worldSize, DefectiveBackend defect) throws IOException {
        this.directories = directories;
        this.worldSize = worldSize;
        this.defect = defect;
        progress = directories.progress(worldSize);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        BlockingQueue<RankCommand> orders = new LinkedBlockingQueue<>();
        Thread.ofPlatform().name("orders").daemon().start(() -> listen(orders));
        DefectiveBackend defect = new DefectiveBackend(DefectiveBackend.Kind.valueOf(arguments[2]));
        SoakRank soakRank =
                new SoakRank(new RunDirectories(Path.of(arguments[0])), Integer.parseInt(arguments[1]), defect);
        while (true) {
            soakRank.report(new RankStatus.Ready());
            soakRank.obey(orders.take());
        }
    }

    /** Its last words say where each thread was, which the supervisor shows if the run hung. */
    private static void listen(BlockingQueue<RankCommand> orders) {
        try (ObjectInputStream input = new ObjectInputStream(System.in)) {
            while (true) {
                orders.add((RankCommand) input.readObject());
            }
        } catch (IOException | ClassNotFoundException e) {
            Thread.getAllStackTraces().forEach((thread, frames) -> {
                if (Stream.of(frames).anyMatch(frame -> frame.getClassName().startsWith("dev.muster.internal"))) {
                    System.err.println(Stream.of(frames)
                            .map(String::valueOf)
                            .collect(joining("\n\tat ", thread.getName() + "\n\tat ", "")));
                }
            });
            Runtime.getRuntime().halt(0);
        }
    }

    private void obey(RankCommand order) throws IOException {
        SplittableRandom seeds = new SplittableRandom(order.seed());
        boolean completed;
        do {
            completed = live(order, seeds.nextLong());
        } while (completed && order.endless());
        progress.enter(order.rank(), Phase.IDLE);
    }

    /** Reports a failure before it closes the rank, so that a slow throw and a slow close can be told apart. */
    private boolean live(RankCommand order, long seed) throws IOException {
        Workload workload = new Workload(directories, progress, order, seed);
        Rank rank = null;
        try {
            progress.enter(order.rank(), Phase.JOINING);
            rank = Muster.join(options(order));
            RankStatus completed = workload.runWorkload(rank);
            if (!order.endless()) {
                report(completed);
            }
            return true;
        } catch (RuntimeException | AssertionError e) {
            report(describe(e, progress.phase(order.rank())));
            return false;
        } finally {
            progress.enter(order.rank(), Phase.CLOSING);
            if (rank != null) {
                rank.close();
            }
        }
    }

    private JoinOptions options(RankCommand order) {
        JoinOptions.Builder options = JoinOptions.builder()
                .environment(Map.of())
                .worldRank(order.rank(), worldSize)
                .rendezvous(directories.rendezvous())
                .timeout(order.timeout())
                .set(Setting.SHARED_MEMORY_DIRECTORY, directories.sharedMemory())
                // Its files and threads come and go, and would pass for a leak.
                .set(Setting.WARMUP, false)
                .set(Setting.LANE_THREADS, order.rank() % 2);
        return defect.chooseBackend(options).build();
    }

    /** Trials and streams wrap what a call throws. */
    private static RankStatus describe(Throwable thrown, Phase phase) {
        StringWriter trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
                .filter(CommunicationException.class::isInstance)
                .map(CommunicationException.class::cast)
                .<RankStatus>map(e -> new RankStatus.Threw(e.reason(), e.ranks(), phase, trace.toString()))
                .findFirst()
                .orElseGet(() -> new RankStatus.CheckFailed(trace.toString()));
    }

    private void report(RankStatus report) throws IOException {
        reports.writeObject(report);
        reports.reset();
        reports.flush();
    }
}

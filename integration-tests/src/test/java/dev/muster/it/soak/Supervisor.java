package dev.muster.it.soak;

import dev.muster.it.soak.SoakRankProcess.Code;
import dev.muster.it.soak.SoakRankProcess.TimedReport;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;

/** Supervises the processes of one run, and holds the checks that all runs share. A check throws AssertionError. */
final class Supervisor implements AutoCloseable {
    private static final long POLL_MILLIS = 50;
    private static final Duration LONGEST_START = Duration.ofMinutes(1);

    private final Conditions conditions;
    private final RunDirectories directories = RunDirectories.create();
    private final SharedProgress shared;
    private final BlockingQueue<TimedReport> inbox = new LinkedBlockingQueue<>();
    private final List<SoakRankProcess> alive = new ArrayList<>();
    private final Set<SoakRankProcess> ready = new HashSet<>();
    private final Map<SoakRankProcess, TimedReport> outcomes = new HashMap<>();

    Supervisor(Conditions conditions) throws IOException {
        this.conditions = conditions;
        shared = directories.progress(conditions.ranks());
    }

    SoakRankProcess hire(Code code) throws IOException {
        alive.add(new SoakRankProcess(directories, conditions.ranks(), conditions.defect(), code, inbox::add));
        return alive.getLast();
    }

    Phase phase(int rank) {
        return shared.phase(rank);
    }

    void kill(SoakRankProcess victim) {
        victim.kill();
        alive.remove(victim);
    }

    /** Gives each of the processes, which are in rank order, its order, unless it is among the {@code absent}. */
    void send(List<SoakRankProcess> ranks, List<SoakRankProcess> absent, IntFunction<RankCommand> orders)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        awaitReady(ranks, () -> isOver(start, LONGEST_START), "a process did not start");
        outcomes.clear();
        for (int rank = 0; rank < ranks.size(); rank++) {
            if (!absent.contains(ranks.get(rank))) {
                ready.remove(ranks.get(rank));
                ranks.get(rank).send(orders.apply(rank));
            }
        }
    }

    /** Has all ranks join, run one workload without a failure and close. Returns their reports in rank order. */
    List<RankStatus.Completed> runWorkload(List<SoakRankProcess> ranks, long seed, long operations, int samples)
            throws IOException, InterruptedException {
        Duration timeout = conditions.timeout();
        send(ranks, List.of(), rank -> new RankCommand(rank, seed, operations, samples, timeout, false));
        awaitReady(ranks, new NoProgress(timeout.multipliedBy(2)), "hang: no rank got on or threw");
        checkNothingThrown(ranks);
        return ranks.stream()
                .map(rank -> (RankStatus.Completed) outcomes.get(rank).report())
                .toList();
    }

    /** Waits for ranks to throw and close, and returns what they threw. */
    List<TimedReport> awaitFailures(List<SoakRankProcess> survivors, long since, Duration limit)
            throws InterruptedException {
        awaitReady(survivors, () -> isOver(since, limit), "hang: a survivor had not thrown and closed after " + limit);
        return survivors.stream().map(outcomes::get).toList();
    }

    void checkNothingThrown(List<SoakRankProcess> ranks) {
        for (TimedReport mail = inbox.poll(); mail != null; mail = inbox.poll()) {
            file(mail);
        }
        StringBuilder failures = new StringBuilder();
        for (int rank = 0; rank < ranks.size(); rank++) {
            TimedReport outcome = outcomes.get(ranks.get(rank));
            if (outcome != null && outcome.report() instanceof RankStatus.Threw threw) {
                failures.append("\nrank " + rank + ": " + threw.message());
            }
        }
        if (!failures.isEmpty()) {
            throw new AssertionError("a call failed while all ranks were alive" + failures);
        }
    }

    void checkNothingLeft() throws IOException {
        List<Path> left = RunDirectories.contents(directories.sharedMemory());
        if (!left.isEmpty()) {
            throw new AssertionError("left in shared memory: " + left);
        }
    }

    private void awaitReady(Collection<SoakRankProcess> soakRanks, BooleanSupplier hopeless, String complaint)
            throws InterruptedException {
        while (!ready.containsAll(soakRanks)) {
            TimedReport mail = inbox.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
            if (mail != null) {
                file(mail);
            } else if (hopeless.getAsBoolean()) {
                throw new AssertionError(complaint);
            }
        }
    }

    private void file(TimedReport mail) {
        switch (mail.report()) {
            case RankStatus.Ready _ -> ready.add(mail.from());
            case RankStatus.Completed _, RankStatus.Threw _ -> outcomes.put(mail.from(), mail);
            case RankStatus.CheckFailed(String description) -> throw new AssertionError("a rank broke: " + description);
        }
    }

    private static boolean isOver(long start, Duration limit) {
        return System.nanoTime() - start > limit.toNanos();
    }

    /** Ends all processes, and returns a failure that says what they wrote and how to draw the same run again. */
    AssertionError explain(AssertionError failure) throws IOException, InterruptedException {
        StringBuilder text = new StringBuilder(failure.getMessage()).append("\nunder " + conditions + "\n");
        for (SoakRankProcess soakRank : alive) {
            text.append(soakRank.dismiss());
        }
        return new AssertionError(text.toString(), failure);
    }

    @Override
    public void close() throws IOException {
        alive.forEach(SoakRankProcess::kill);
        directories.close();
    }

    /** True once no rank has changed its phase for a time. */
    private final class NoProgress implements BooleanSupplier {
        private final Duration limit;
        private long progress = shared.progress();
        private long since = System.nanoTime();

        NoProgress(Duration limit) {
            this.limit = limit;
        }

        @Override
        public boolean getAsBoolean() {
            if (shared.progress() != progress) {
                progress = shared.progress();
                since = System.nanoTime();
            }
            return isOver(since, limit);
        }
    }
}

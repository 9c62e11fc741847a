package dev.muster.it.soak;

import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.muster.collective.CommunicationException.Reason;
import dev.muster.it.soak.Kill.Reaction;
import dev.muster.it.soak.SoakRankProcess.Code;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Kills one rank after another. Ranks join, run a short workload and close, over and over, until one is killed. All
 * others must throw in time; then they and a new process must join and run a workload to its end.
 *
 * <p>One process is never killed, so that there is one whose resources span the run. Ranks are dealt out anew after each
 * kill, and so every rank is a victim as often as any other.
 */
final class ChaosRun {
    private static final long OPERATIONS_OF_A_LIFE = 160;
    private static final long LONGEST_WAIT_NANOS = 150_000_000;
    private static final long AIMING_PAUSE_NANOS = 50_000;
    private static final long LONGEST_HESITATION_NANOS = 2_000_000;

    private final Conditions conditions;
    private final Duration deadline;
    private final Supervisor supervisor;
    private final SplittableRandom random;
    private final List<SoakRankProcess> ranks = new ArrayList<>();
    private final List<Map<Resource, Long>> samples = new ArrayList<>();
    private final SoakRankProcess spared;
    private long operations;

    /** The kills, the checked calls of the recoveries, and how the resources moved in the process that was spared. */
    record Result(List<Kill> kills, long operations, List<Trend> trends) {
        @Override
        public String toString() {
            Map<Phase, List<Kill>> phases = kills.stream().collect(groupingBy(Kill::phase, TreeMap::new, toList()));
            return operations + " operations in the recoveries, all right; nothing left in shared memory"
                    + phases.entrySet().stream()
                            .map(entry -> describe("in " + entry.getKey(), entry.getValue()))
                            .collect(joining())
                    + describe("in all", kills) + "\n  " + trends;
        }

        private static String describe(String when, List<Kill> kills) {
            Map<Reason, List<Duration>> delays = kills.stream()
                    .flatMap(kill -> kill.reactions().stream())
                    .collect(groupingBy(
                            each -> each.threw().reason(), TreeMap::new, mapping(Reaction::delay, toList())));
            return "\n  " + kills.size() + " kills " + when
                    + delays.entrySet().stream()
                            .map(entry -> "\n    " + entry.getKey() + ": " + summary(entry.getValue()))
                            .collect(joining());
        }

        private static String summary(List<Duration> delays) {
            List<Long> millis = delays.stream().map(Duration::toMillis).sorted().toList();
            return "%d throws, after a median of %d ms and at most %d ms"
                    .formatted(millis.size(), millis.get(millis.size() / 2), millis.getLast());
        }
    }

    private ChaosRun(Conditions conditions, Duration deadline, Supervisor supervisor) throws IOException {
        this.conditions = conditions;
        this.deadline = deadline;
        this.supervisor = supervisor;
        random = new SplittableRandom(conditions.seed());
        while (ranks.size() < conditions.ranks()) {
            ranks.add(supervisor.hire(ranks.isEmpty() ? Code.QUICK : Code.DOOMED));
        }
        spared = ranks.getFirst();
    }

    /**
     * Makes one kill for each of the {@code aims}, or throws AssertionError at the first thing that is wrong.
     *
     * @param deadline Muster's timeout while a kill is due
     */
    static Result run(Conditions conditions, Duration deadline, List<Phase> aims, Consumer<Kill> observer)
            throws IOException, InterruptedException {
        try (Supervisor supervisor = new Supervisor(conditions)) {
            try {
                return new ChaosRun(conditions, deadline, supervisor).run(aims, observer);
            } catch (AssertionError e) {
                throw supervisor.explain(e);
            }
        }
    }

    private Result run(List<Phase> aims, Consumer<Kill> observer) throws IOException, InterruptedException {
        int samplesEach = Math.ceilDiv(Trend.FEWEST_SAMPLES, aims.size() + 1);
        List<Kill> kills = new ArrayList<>();
        recover(samplesEach);
        for (Phase aim : aims) {
            Kill kill = strike(aim);
            kill.check();
            recover(samplesEach);
            kills.add(kill);
            observer.accept(kill);
        }
        supervisor.checkNothingLeft();
        return new Result(kills, operations, Trend.checkFlat(samples));
    }

    private void recover(int samplesEach) throws IOException, InterruptedException {
        Collections.shuffle(ranks, random);
        List<RankStatus.Completed> reports =
                supervisor.runWorkload(ranks, random.nextLong(), OPERATIONS_OF_A_LIFE, samplesEach);
        operations +=
                reports.stream().mapToLong(RankStatus.Completed::operations).sum();
        samples.addAll(reports.get(ranks.indexOf(spared)).samples());
    }

    private Kill strike(Phase aim) throws IOException, InterruptedException {
        long seed = random.nextLong();
        int victim = (ranks.indexOf(spared) + random.nextInt(1, ranks.size())) % ranks.size();
        List<SoakRankProcess> absent = aim == Phase.JOINING ? chooseAbsent(victim) : List.of();
        supervisor.send(ranks, absent, rank -> new RankCommand(rank, seed, OPERATIONS_OF_A_LIFE, 0, deadline, true));
        awaitMoment(victim, aim);
        long struck = System.nanoTime();
        supervisor.kill(ranks.remove(victim));
        Phase phase = supervisor.phase(victim);
        SoakRankProcess replacement = supervisor.hire(Code.DOOMED);
        List<SoakRankProcess> survivors =
                ranks.stream().filter(not(absent::contains)).toList();
        List<Reaction> reactions =
                supervisor.awaitFailures(survivors, struck, deadline.plus(conditions.timeout())).stream()
                        .map(mail ->
                                new Reaction((RankStatus.Threw) mail.report(), Duration.ofNanos(mail.nanos() - struck)))
                        .toList();
        ranks.add(replacement);
        return new Kill(victim, phase, reactions);
    }

    /** A join that all attend is over in a moment. So half of the time a rank stays away, and the victim dies waiting. */
    private List<SoakRankProcess> chooseAbsent(int victim) {
        int last = ranks.size() - 1;
        return ranks.size() > 2 && random.nextBoolean()
                ? List.of(ranks.get(victim == last ? last - 1 : last))
                : List.of();
    }

    /** Waits a random time, then for the victim to be in a phase, and then a random moment more. */
    private void awaitMoment(int victim, Phase aim) {
        LockSupport.parkNanos(random.nextLong(LONGEST_WAIT_NANOS));
        long start = System.nanoTime();
        do {
            if (System.nanoTime() - start > deadline.plus(conditions.timeout()).toNanos()) {
                throw new AssertionError("hang: rank " + victim + " never got to " + aim);
            }
            LockSupport.parkNanos(AIMING_PAUSE_NANOS);
            supervisor.checkNothingThrown(ranks);
        } while (supervisor.phase(victim) != aim);
        LockSupport.parkNanos(random.nextLong(LONGEST_HESITATION_NANOS) >> random.nextInt(8));
    }
}

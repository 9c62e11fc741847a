package dev.muster.cli.internal.bench;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.launch.Output;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/** One rank's way through a sweep. */
final class Benchmark {
    private static final int FIRST_COLD_CALL = 20;
    private static final int LAST_COLD_CALL = 300;

    private final BenchTarget target;
    private final Communicator group;
    private final Communicator onHost;
    private final Sweep sweep;
    private final TimingMethod method;
    private final Output output;
    private final Buffer source;
    private final Buffer destination;
    private final Buffer figures;
    private final Map<Case, Double> coldMicros = new HashMap<>();
    private long seed;

    private record Case(SizeSeries series, long count, boolean inPlace) {}

    Benchmark(Rank rank, MemoryKind kind, Sweep sweep, TimingMethod method, Output output) {
        this.target = BenchTarget.of(rank, kind);
        this.group = target.group();
        this.onHost = rank.world();
        this.sweep = sweep.within(group.capabilities());
        this.method = method;
        this.output = output;
        output.progress("allocating");
        source = target.allocate(rank, method.memory(), this.sweep.largestBytes());
        destination = target.allocate(rank, method.memory(), this.sweep.largestBytes());
        figures = rank.allocate(DataType.FP64, group.size());
    }

    /** Refuses algorithms of which none would run, at either end of the sizes of any series. */
    void checkApplies(String algorithms) {
        List<String> names =
                Arrays.stream(algorithms.split(",", -1)).map(String::strip).toList();
        for (SizeSeries series : sweep.series()) {
            for (long count :
                    List.of(series.counts().getFirst(), series.counts().getLast())) {
                call(series, count, false).loop(false).run(1);
                if (names.contains(group.lastAlgorithm())) {
                    return;
                }
            }
        }
        throw Failure.badInput("--algorithm " + algorithms + " does not apply to "
                + sweep.series().getFirst() + " of these sizes on " + group.size() + " ranks of the backend "
                + group.backend());
    }

    void run(BenchReport report) throws InterruptedException {
        report.begin();
        if (method.idleBeforeCold().isPresent()) {
            output.progress("idling");
            Thread.sleep(method.idleBeforeCold().get());
            sweep.series().forEach(this::measureCold);
        }
        long wrong = 0;
        for (SizeSeries series : sweep.series()) {
            warmUp(series);
            for (int cycle = 0; cycle < method.cycles(); cycle++) {
                wrong += runSizes(series, report);
            }
        }
        report.end(wrong);
        if (wrong > 0 && group.rank() == 0) {
            throw Failure.ofRun("the backend " + group.backend() + " gave " + wrong + " wrong elements");
        }
    }

    private void measureCold(SizeSeries series) {
        for (long count : series.counts()) {
            for (boolean inPlace : placements(series)) {
                TimedLoop loop = call(series, count, inPlace).loop(false);
                loop.run(FIRST_COLD_CALL - 1);
                double micros = loop.meanNanos(LAST_COLD_CALL - FIRST_COLD_CALL + 1) / 1e3;
                coldMicros.put(new Case(series, count, inPlace), micros);
            }
        }
    }

    /** Reports a row for each size, and returns the number of wrong elements. */
    private long runSizes(SizeSeries series, BenchReport report) {
        long wrong = 0;
        for (long count : series.counts()) {
            output.progress(series + ", " + series.bytes(count) + " bytes");
            List<Measurement> row = new ArrayList<>();
            for (boolean inPlace : placements(series)) {
                row.add(measure(series, count, inPlace));
                wrong += row.getLast().wrong().orElse(0);
            }
            report.add(row);
        }
        return wrong;
    }

    private static List<Boolean> placements(SizeSeries series) {
        return series.operation().worksInPlace() ? List.of(false, true) : List.of(false);
    }

    private BenchCall call(SizeSeries series, long count, boolean inPlace) {
        return new BenchCall(target, series, count, inPlace ? destination : source, destination);
    }

    /** Every use has new values, so that what an earlier call left behind is wrong. */
    private ExactValues values(SizeSeries series) {
        return new ExactValues(series.type(), series.op(), group.size(), seed++);
    }

    private void warmUp(SizeSeries series) {
        if (method.jitWarmup().isZero()) {
            return;
        }
        output.progress(series + ", warming up");
        JitWarmup warmup = new JitWarmup(method.jitWarmup());
        for (boolean inPlace : placements(series)) {
            call(series, series.counts().getLast(), inPlace).fill(values(series));
            for (long count : JitWarmup.counts(series)) {
                warmup.add(loop(call(series, count, inPlace)), series.bytes(count));
            }
        }
        // What lies between timed loops is warmed too: its compilation would take a rank's core during the next one,
        // and a first barrier would discard the compiled path of a call.
        BenchCall checked =
                call(series, Math.min(ElementPattern.PERIOD, series.counts().getLast()), false);
        warmup.run(vote -> {
            var _ = check(checked, series);
            group.barrier();
            return fromAllRanks(vote);
        });
    }

    private Measurement measure(SizeSeries series, long count, boolean inPlace) {
        BenchCall call = call(series, count, inPlace);
        TimedLoop loop = loop(call);
        int iterations = method.iterations(series.bytes(count));
        call.fill(values(series));
        loop.run(method.warmups());
        group.barrier();
        double own = nanos(loop, iterations) / 1e3;

        String algorithm = call.algorithm();
        double micros = method.summary().of(fromAllRanks(own));
        Double cold = coldMicros.get(new Case(series, count, inPlace));
        OptionalDouble coldOfAll = cold == null
                ? OptionalDouble.empty()
                : OptionalDouble.of(method.summary().of(fromAllRanks(cold)));
        return new Measurement(series, count, inPlace, iterations, micros, coldOfAll, algorithm, check(call, series));
    }

    private TimedLoop loop(BenchCall call) {
        TimedLoop loop = call.loop(method.touch());
        return switch (method.blocking()) {
            case NONE -> loop;
            case WAIT, UNTIMED_BARRIER -> loop.waitingAfterEachCall(() -> {});
            case TIMED_BARRIER -> loop.waitingAfterEachCall(onHost::barrier);
        };
    }

    private double nanos(TimedLoop loop, int iterations) {
        if (method.blocking() != TimingMethod.Blocking.UNTIMED_BARRIER) {
            return method.percentile().isPresent()
                    ? loop.nanosAtPercentile(iterations, method.percentile().getAsDouble())
                    : loop.meanNanos(iterations);
        }
        long[] nanos = new long[iterations];
        for (int i = 0; i < iterations; i++) {
            nanos[i] = (long) loop.meanNanos(1);
            onHost.barrier();
        }
        return method.percentile().isPresent()
                ? (double) TimedLoop.percentileOf(nanos, method.percentile().getAsDouble())
                : Arrays.stream(nanos).average().orElseThrow();
    }

    private OptionalLong check(BenchCall call, SizeSeries series) {
        if (method.checks() == 0) {
            return OptionalLong.empty();
        }
        long own = 0;
        for (int i = 0; i < method.checks(); i++) {
            own += call.countWrong(values(series));
        }
        // The backend that carries the counts is the one on trial, so it may not talk this rank out of its own.
        return OptionalLong.of(
                Math.max(own, (long) Arrays.stream(fromAllRanks((double) own)).sum()));
    }

    private double[] fromAllRanks(double own) {
        figures.segment().setAtIndex(JAVA_DOUBLE, group.rank(), own);
        onHost.allGather(figures, group.rank(), figures, 0, 1);
        return figures.segment().toArray(JAVA_DOUBLE);
    }
}

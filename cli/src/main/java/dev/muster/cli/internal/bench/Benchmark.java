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
import java.util.List;
import java.util.OptionalLong;

/** One rank's way through a sweep. */
final class Benchmark {
    private final BenchTarget venue;
    private final Communicator group;
    private final Communicator onHost;
    private final Sweep sweep;
    private final TimingMethod method;
    private final Output output;
    private final Buffer source;
    private final Buffer destination;
    private final Buffer figures;
    private long seed;

    Benchmark(Rank rank, MemoryKind kind, Sweep sweep, TimingMethod method, Output output) {
        this.venue = BenchTarget.of(rank, kind);
        this.group = venue.group();
        this.onHost = rank.world();
        this.sweep = sweep.within(group.capabilities());
        this.method = method;
        this.output = output;
        output.progress("allocating");
        source = venue.allocate(rank, method.memory(), this.sweep.largestBytes());
        destination = venue.allocate(rank, method.memory(), this.sweep.largestBytes());
        figures = rank.allocate(DataType.FP64, group.size());
    }

    void run(BenchReport report) {
        report.begin();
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
        return series.subject().worksInPlace() ? List.of(false, true) : List.of(false);
    }

    private BenchCall trial(SizeSeries series, long count, boolean inPlace) {
        return new BenchCall(venue, series, count, inPlace ? destination : source, destination);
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
            trial(series, series.counts().getLast(), inPlace).fill(values(series));
            for (long count : JitWarmup.counts(series)) {
                warmup.add(loop(trial(series, count, inPlace)), series.bytes(count));
            }
        }
        // What lies between timed loops is warmed too: its compilation would take a rank's core during the next one,
        // and a first barrier would discard the compiled path of a call.
        BenchCall checked =
                trial(series, Math.min(ElementPattern.PERIOD, series.counts().getLast()), false);
        warmup.run(vote -> {
            var _ = check(checked, series);
            group.barrier();
            return fromAllRanks(vote);
        });
    }

    private Measurement measure(SizeSeries series, long count, boolean inPlace) {
        BenchCall trial = trial(series, count, inPlace);
        TimedLoop loop = loop(trial);
        int iterations = method.iterations(series.bytes(count));
        trial.fill(values(series));
        loop.run(method.warmups());
        group.barrier();
        double micros = method.summary().of(fromAllRanks(nanos(loop, iterations) / 1e3));
        return new Measurement(series, count, inPlace, iterations, micros, check(trial, series));
    }

    private TimedLoop loop(BenchCall trial) {
        TimedLoop loop = trial.loop(method.touch());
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

    private OptionalLong check(BenchCall trial, SizeSeries series) {
        if (method.checks() == 0) {
            return OptionalLong.empty();
        }
        long own = 0;
        for (int i = 0; i < method.checks(); i++) {
            own += trial.countWrong(values(series));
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

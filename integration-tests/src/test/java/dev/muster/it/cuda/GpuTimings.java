package dev.muster.it.cuda;

import dev.muster.RankFailedException;
import dev.muster.cuda.internal.SharedGpu;
import dev.muster.it.cuda.AllReduceTimings.Variant;
import dev.muster.provider.UnavailableException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The GPU bundle's timings of an all-reduce, each printed as soon as it is known. The arguments are {@code table},
 * {@code table-with-nccl} or {@code sweep}, and then numbers of ranks.
 */
final class GpuTimings {
    private GpuTimings() {}

    public static void main(String[] arguments) {
        List<SharedGpu> held =
                GpuSuite.listedGpus().stream().map(SharedGpu::retain).toList();
        for (String each : List.of(arguments).subList(1, arguments.length)) {
            int ranks = Integer.parseInt(each);
            switch (arguments[0]) {
                case "table" -> table(ranks, false);
                case "table-with-nccl" -> table(ranks, true);
                case "sweep" -> sweep(ranks);
                default -> throw new IllegalArgumentException(arguments[0]);
            }
        }
        GpuSuite.awaitTeardown();
        held.forEach(SharedGpu::release);
    }

    private static void table(int ranks, boolean nccl) {
        header(ranks);
        AllReduceTimings usual = AllReduceTimings.of(ranks);
        double[] copy = row("device copy on each rank", AllReduceTimings.of(ranks, Variant.COPY));
        double[] own = row("cuda-ipc", usual);
        print("  copy / cuda-ipc", ratios(copy, own));
        row("  in one shot", usual.inOneShot());
        row("  in two shots", usual.inTwoShots());
        row("  staged", AllReduceTimings.of(ranks, Variant.STAGED));
        row("  in place", AllReduceTimings.of(ranks, Variant.IN_PLACE));
        row("  in fp32", AllReduceTimings.of(ranks, Variant.FP32));
        row("  without a graph", AllReduceTimings.of(ranks, Variant.ENQUEUED));
        if (nccl) {
            ncclRows(ranks, own);
        }
    }

    /** An NCCL that starts with a GPU for each rank may still refuse more ranks than that. */
    private static void ncclRows(int ranks, double[] own) {
        try {
            print("  nccl / cuda-ipc", ratios(row("nccl", AllReduceTimings.of(ranks, Variant.NCCL)), own));
            row("  without a graph", AllReduceTimings.of(ranks, Variant.NCCL, Variant.ENQUEUED));
        } catch (RankFailedException e) {
            if (!(e.getCause() instanceof UnavailableException refusal)) {
                throw e;
            }
            System.out.println("| nccl is left out: " + refusal.getMessage());
        }
    }

    /** Tries one setting at a time, keeps its best value for the next, and ends with the thresholds. */
    private static void sweep(int ranks) {
        header(ranks);
        AllReduceTimings best = AllReduceTimings.of(ranks);
        int sharers = Math.ceilDiv(ranks, gpus());
        best = bestOf(best, "MUSTER_CUDA_SMS", smCounts(EngineCuda.firstGpu().smCount(), sharers));
        best = bestOf(best, "MUSTER_CUDA_LANE_BYTES", 4 << 10, 16 << 10, 64 << 10);
        best = bestOf(best, "MUSTER_STAGING_BYTES", 16 << 10, 64 << 10, 256 << 10);
        double[] packets = row("packets, as far as they fit", best.inPackets());
        double[] oneShot = row("one shot", best.inOneShot());
        double[] twoShots = row("two shots", best.inTwoShots());
        double[] withoutPackets = IntStream.range(0, oneShot.length)
                .mapToDouble(i -> Math.min(oneShot[i], twoShots[i]))
                .toArray();
        best = best.with("MUSTER_CUDA_PACKET_BYTES", limit(packets, withoutPackets))
                .with("MUSTER_CUDA_ONE_SHOT_BYTES", limit(oneShot, twoShots));
        row("the best settings", best);
        row("the present settings", AllReduceTimings.of(ranks));
        System.out.println(
                "best for " + ranks + " ranks" + (sharers > 1 ? " that share a GPU, not for a GPU each: " : ": ")
                        + String.join(
                                " ",
                                best.settings().entrySet().stream()
                                        .map(Object::toString)
                                        .sorted()
                                        .toList()));
    }

    private static int gpus() {
        int listed = GpuSuite.listedGpus().size();
        return listed > 0 ? listed : EngineCuda.gpuCount();
    }

    /** Returns the SM counts to try. A call takes at most half of its rank's share, so larger ones are all alike. */
    static int[] smCounts(int sms, int sharers) {
        int most = Math.max(1, sms / (2 * sharers));
        return IntStream.of(8, 16, 36, most)
                .filter(count -> count <= most)
                .distinct()
                .toArray();
    }

    private static AllReduceTimings bestOf(AllReduceTimings base, String setting, int... values) {
        Map<AllReduceTimings, Double> scores = new LinkedHashMap<>();
        for (int value : values) {
            AllReduceTimings series = base.with(setting, value);
            scores.put(
                    series,
                    Arrays.stream(row(setting + "=" + value, series))
                            .map(Math::log)
                            .sum());
        }
        return scores.keySet().stream().min(Comparator.comparing(scores::get)).orElseThrow();
    }

    /** Returns the size up to which one algorithm, and past which the other, gives the least product of times. */
    static long limit(double[] below, double[] above) {
        long limit = 0;
        double gain = 0;
        double most = 0;
        for (int i = 0; i < below.length; i++) {
            gain += Math.log(above[i] / below[i]);
            if (gain > most) {
                most = gain;
                limit = AllReduceTimings.SIZES.get(i);
            }
        }
        return Math.min(limit, 1 << 30);
    }

    private static double[] ratios(double[] first, double[] second) {
        return IntStream.range(0, first.length)
                .mapToDouble(i -> first[i] / second[i])
                .toArray();
    }

    private static void header(int ranks) {
        StringBuilder line = new StringBuilder("| %-32s".formatted(ranks + " ranks, us per call"));
        AllReduceTimings.SIZES.forEach(
                bytes -> line.append("%9s".formatted(bytes < 1 << 20 ? (bytes >> 10) + "K" : (bytes >> 20) + "M")));
        System.out.println(line);
    }

    private static double[] row(String name, AllReduceTimings series) {
        double[] micros = series.measure();
        print(name, micros);
        return micros;
    }

    private static void print(String name, double[] values) {
        StringBuilder line = new StringBuilder("| %-32s".formatted(name));
        Arrays.stream(values).forEach(value -> line.append(String.format(Locale.ROOT, " %8.2f", value)));
        System.out.println(line);
    }
}

package dev.muster.it.bench;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Measures jobs of processes on {@code cpu} that wait, are crowded, lose a rank or are recorded. */
public final class FaultBenchmark {
    private static final int KILLS = 5;
    private static final int SAMPLES = 9;
    private static final int CROWD_CALLS = 2_000;
    private static final int LONE_CALLS = 1_500_000;
    private static final int LONE_JVMS = 3;
    private static final Duration IDLE = Duration.ofSeconds(5);

    /** Longer than Muster's warm-up, whose cost is paid once and is not that of waiting. */
    private static final Duration WARMUP = Duration.ofSeconds(10);

    private FaultBenchmark() {}

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            beRank(args[0]);
            return;
        }
        print("cores", "%.0f", Runtime.getRuntime().availableProcessors());
        print("a rank that has waited for 10 s", "%.2f%% of a core", 100 * idleShare());
        print("8 ranks, all-reduce of 32 bytes", "%,.0f calls/s", 1e9 / nanosPerCall(8, CROWD_CALLS));
        print("longest from a kill to both survivors' errors", "%.0f ms", longestDetectionMillis());
        print("1 rank, without jdk.jfr", "%.1f ns/call", alone("--limit-modules=java.base,jdk.net"));
        print("1 rank, not recording", "%.1f ns/call", alone());
        print("1 rank, recording", "%.1f ns/call", alone("-XX:StartFlightRecording=disk=false", "-Xlog:jfr*=off"));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The pattern is that of the one value.
    private static void print(String what, String pattern, double value) {
        IO.println("%-48s".formatted(what) + String.format(Locale.ROOT, pattern, value));
    }

    /** Counts all threads of the process, the JVM's own included. */
    private static double idleShare() throws Exception {
        try (Job job = new Job(2, "wait")) {
            Process waiter = job.ranks.getLast();
            expect(waiter, "ready");
            Thread.sleep(WARMUP);
            Duration before = waiter.info().totalCpuDuration().orElseThrow();
            Thread.sleep(IDLE);
            return (double) waiter.info()
                            .totalCpuDuration()
                            .orElseThrow()
                            .minus(before)
                            .toNanos()
                    / IDLE.toNanos();
        }
    }

    /** Without a peer, the noise between cores does not hide a few nanoseconds. */
    private static double alone(String... options) throws IOException {
        double best = Double.MAX_VALUE;
        for (int jvm = 0; jvm < LONE_JVMS; jvm++) {
            best = Math.min(best, nanosPerCall(1, LONE_CALLS, options));
        }
        return best;
    }

    private static double nanosPerCall(int ranks, int calls, String... options) throws IOException {
        try (Job job = new Job(ranks, String.valueOf(calls), options)) {
            return Double.parseDouble(job.ranks.getFirst().inputReader().readLine());
        }
    }

    private static double longestDetectionMillis() throws IOException {
        long longest = 0;
        for (int kill = 0; kill < KILLS; kill++) {
            try (Job job = new Job(3, "loop")) {
                for (Process rank : job.ranks) {
                    expect(rank, "ready");
                }
                long start = System.nanoTime();
                job.ranks.get(1).destroyForcibly();
                expect(job.ranks.getFirst(), "PEER_DIED [1]");
                expect(job.ranks.getLast(), "PEER_DIED [1]");
                longest = Math.max(longest, System.nanoTime() - start);
            }
        }
        return longest / 1e6;
    }

    private static void expect(Process rank, String line) throws IOException {
        String said = rank.inputReader().readLine();
        if (!line.equals(said)) {
            throw new IllegalStateException("a rank said '" + said + "' in place of '" + line + "'");
        }
    }

    /** The role is to wait, to loop, or the number of calls to time in each sample. */
    private static void beRank(String role) {
        try (Rank rank = Muster.join()) {
            Communicator world = rank.world();
            Buffer values = rank.allocate(DataType.FP32, 8);
            time(world, values, 1);
            switch (role) {
                case "wait" -> {
                    IO.println("ready");
                    if (rank.worldRank() == 0) {
                        IO.readln();
                    }
                    world.barrier();
                }
                case "loop" -> {
                    IO.println("ready");
                    time(world, values, Integer.MAX_VALUE);
                }
                default -> IO.println(median(world, values, Integer.parseInt(role)));
            }
        } catch (CommunicationException e) {
            IO.println(e.reason() + " " + e.ranks());
        }
    }

    /** As many samples again come first, for the compiler. */
    private static double median(Communicator world, Buffer values, int calls) {
        double[] samples = new double[SAMPLES];
        for (int sample = 0; sample < 2 * SAMPLES; sample++) {
            samples[sample % SAMPLES] = time(world, values, calls);
        }
        Arrays.sort(samples);
        return samples[SAMPLES / 2];
    }

    private static double time(Communicator world, Buffer values, int calls) {
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            world.allReduce(values, values, ReduceOp.SUM);
        }
        return (double) (System.nanoTime() - start) / calls;
    }

    /** The ranks of one job. Closing their input lets them end. */
    private static final class Job implements AutoCloseable {
        final List<Process> ranks = new ArrayList<>();
        private final Path rendezvous = Files.createTempDirectory("muster-benchmark");

        Job(int size, String role, String... options) throws IOException {
            List<String> command = new ArrayList<>(List.of(options));
            command.addFirst(ProcessHandle.current().info().command().orElseThrow());
            command.addAll(List.of("-cp", System.getProperty("java.class.path"), FaultBenchmark.class.getName(), role));
            for (int rank = 0; rank < size; rank++) {
                ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
                builder.environment()
                        .putAll(Map.of(
                                "RANK", String.valueOf(rank),
                                "WORLD_SIZE", String.valueOf(size),
                                "MUSTER_RENDEZVOUS_DIR", rendezvous.toString()));
                ranks.add(builder.start());
            }
        }

        @Override
        public void close() throws IOException {
            for (Process rank : ranks) {
                rank.getOutputStream().close();
            }
            ranks.forEach(rank -> rank.onExit().join());
            try (Stream<Path> files = Files.walk(rendezvous)) {
                for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(file);
                }
            }
        }
    }
}

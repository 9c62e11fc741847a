package dev.muster.it.hosts;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;

/** Reduces across the hosts until that fails. It reports in files, since the way to its launcher may be cut too. */
final class CutOffRank {
    static final Duration DEADLINE = Duration.ofSeconds(5);

    private CutOffRank() {}

    /** What a rank saw. */
    record Report(String host, String inside, String across, String reason, long waitedMillis) {
        static Report read(Path file) throws IOException {
            List<String> lines = Files.readAllLines(file);
            return new Report(lines.get(0), lines.get(1), lines.get(2), lines.get(3), Long.parseLong(lines.get(4)));
        }

        void write(Path file) throws IOException {
            Path draft = file.resolveSibling(file.getFileName() + ".draft");
            Files.write(draft, List.of(host, inside, across, reason, String.valueOf(waitedMillis)));
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        }
    }

    static Path running(Path directory, int rank) {
        return directory.resolve("running-" + rank);
    }

    static Path report(Path directory, int rank) {
        return directory.resolve("report-" + rank);
    }

    public static void main(String[] arguments) throws IOException {
        Path directory = Path.of(arguments[0]);
        int number;
        Report report;
        try (Rank rank = joinInHaste()) {
            number = rank.worldRank();
            report = reduceUntilFailure(rank, directory);
        }
        report.write(report(directory, number));
    }

    /** The short deadline is for the calls; the JVMs may take longer than that to start. */
    private static Rank joinInHaste() {
        try (Rank patient = Muster.join()) {
            patient.world().barrier();
            return Muster.join(
                    JoinOptions.builder().worldName("hasty").timeout(DEADLINE).build());
        }
    }

    private static Report reduceUntilFailure(Rank rank, Path directory) throws IOException {
        int first = rank.worldRank() / 2 * 2;
        Communicator inside = rank.group("inside", List.of(first, first + 1));
        Communicator across = rank.world();
        Buffer values = rank.allocate(DataType.BF16, 1 << 18);
        across.allReduce(values, values, ReduceOp.SUM);
        Files.createFile(running(directory, rank.worldRank()));
        while (true) {
            long start = System.nanoTime();
            try {
                across.allReduce(values, values, ReduceOp.SUM);
            } catch (CommunicationException e) {
                long waited = Duration.ofNanos(System.nanoTime() - start).toMillis();
                inside.barrier();
                String host = InetAddress.getLocalHost().getHostName();
                return new Report(
                        host, inside.backend(), across.backend(), e.reason().name(), waited);
            }
        }
    }
}

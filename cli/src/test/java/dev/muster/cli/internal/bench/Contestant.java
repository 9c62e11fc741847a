package dev.muster.cli.internal.bench;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Muster's side of the comparison in {@code integration-tests/bench}: the trials and the loop of {@code muster bench},
 * run one at a time on request, so that they can alternate with those of other libraries. {@code contestants.py}
 * describes the requests.
 */
public final class Contestant {
    private final BenchTarget target;
    private final Communicator group;
    private final Buffer source;
    private final Buffer destination;

    private Contestant(Rank rank, BufferOrigin memory, long mostBytes) {
        target = BenchTarget.of(rank, MemoryKind.HOST);
        group = target.group();
        source = memory.allocate(rank, mostBytes);
        destination = memory.allocate(rank, mostBytes);
    }

    public static void main(String[] args) throws IOException {
        try (Rank rank = Muster.join();
                BufferedReader requests = Files.newBufferedReader(Path.of(args[1] + rank.worldRank()))) {
            Contestant contestant = new Contestant(rank, ChoiceNames.memory(args[0]), Long.parseLong(args[2]));
            for (String line = requests.readLine(); line != null; line = requests.readLine()) {
                double micros = contestant.measure(line.split(" ", -1));
                if (rank.worldRank() == 0) {
                    IO.println(micros);
                }
            }
        }
    }

    private double measure(String[] request) {
        BenchOperation operation = ChoiceNames.operation(request[0]);
        long bytes = Long.parseLong(request[1]);
        boolean inPlace = request[2].equals("1");
        boolean touch = request[3].equals("1");
        boolean check = request[4].equals("1");
        int iterations = Integer.parseInt(request[5]);
        int percentile = Integer.parseInt(request[6]);
        DataType type = ChoiceNames.type("the type", request[7]);

        long count = bytes / type.bytes() / operation.blocks(group.size());
        SizeSeries series = new SizeSeries(operation, group.size(), type, ReduceOp.SUM, 0, List.of(count));
        BenchCall call = new BenchCall(target, series, count, inPlace ? destination : source, destination);
        if (check && call.countWrong(new ExactValues(type, ReduceOp.SUM, group.size(), bytes)) != 0) {
            throw new AssertionError(series + " gave wrong elements at " + bytes + " bytes");
        }
        TimedLoop loop = call.loop(touch);
        loop.run(1 + iterations / 8);
        group.barrier();
        double[] nanos = {percentile > 0 ? loop.nanosAtPercentile(iterations, percentile) : loop.meanNanos(iterations)};
        group.allReduce(Buffer.wrap(nanos), Buffer.wrap(nanos), ReduceOp.AVERAGE);
        return nanos[0] / 1e3;
    }
}

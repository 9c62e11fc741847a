package dev.muster.it.net;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Simulation;
import dev.muster.collective.Batch;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Repeats the calls that {@code torch.distributed} has just made on Gloo, and expects the same bits. */
@Tag("thorough")
class GlooTest {
    private static final int RANKS = 3;

    /** One member's part in a call, as {@code gloo_cases.py} writes it. What the call lacks is null. */
    @SuppressWarnings("ArrayRecordComponent")
    record Case(
            String call,
            List<Integer> members,
            DataType type,
            ReduceOp op,
            int root,
            long[] counts,
            long[] received,
            String source,
            String result) {}

    @Test
    void everyOperationGivesGloosResultOnCpuAndOnTcp(@TempDir Path directory) throws Exception {
        try (Program gloo = PyTorch.torchrun(
                PyTorch.fixedAddress() + " --nproc-per-node=" + RANKS,
                List.of(PyTorch.script("gloo_cases.py"), directory.toString()))) {
            gloo.succeeded();
        }
        ObjectMapper json = new ObjectMapper();
        for (String backend : List.of("cpu", "tcp")) {
            List<List<String>> differences = Simulation.of(RANKS)
                    .with(JoinOptions.builder().backend(backend).build())
                    .call(rank -> {
                        List<String> lines = Files.readAllLines(directory.resolve(rank.worldRank() + ".jsonl"));
                        assertThat(lines).hasSizeGreaterThan(200);
                        List<String> different = new ArrayList<>();
                        for (String line : lines) {
                            Case each = json.readValue(line, Case.class);
                            String result = repeat(each, rank.group("gloo", each.members()));
                            if (!result.equals(each.result())) {
                                different.add(line + " gave " + result);
                            }
                        }
                        return different;
                    });
            assertThat(differences)
                    .as(backend)
                    .allSatisfy(ofRank -> assertThat(ofRank).isEmpty());
        }
    }

    private static String repeat(Case each, Communicator group) {
        byte[] result = new byte[each.result().length() / 2];
        Buffer from = Buffer.wrap(MemorySegment.ofArray(HexFormat.of().parseHex(each.source())), each.type());
        Buffer to = Buffer.wrap(MemorySegment.ofArray(result), each.type());
        int self = group.rank();
        int size = group.size();
        switch ((each.counts() == null ? "" : "uneven ") + each.call()) {
            case "allReduce" -> group.allReduce(from, to, each.op());
            case "reduce" -> group.reduce(from, self == each.root() ? to : null, each.op(), each.root());
            case "broadcast" -> group.broadcast(from, to, each.root());
            case "gather" -> group.gather(from, self == each.root() ? to : null, each.root());
            case "scatter" -> group.scatter(from, to, each.root());
            case "allGather" -> group.allGather(from, to);
            case "uneven allGather" -> group.allGather(from, to, each.counts());
            case "reduceScatter" -> group.reduceScatter(from, to, each.op());
            case "uneven reduceScatter" -> group.reduceScatter(from, to, each.counts(), each.op());
            case "allToAll" -> group.allToAll(from, to);
            case "uneven allToAll" -> group.allToAll(from, to, each.counts(), each.received());
            case "exchange" ->
                group.exchange(new Batch().send(from, (self + 1) % size).receive(to, (self + size - 1) % size));
            case "send" -> {
                if (self == each.root()) {
                    group.send(from, 0);
                } else if (self == 0) {
                    group.receive(to, each.root());
                }
            }
            default -> throw new IllegalArgumentException(each.call());
        }
        return HexFormat.of().formatHex(result);
    }
}

package dev.muster.it.net;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.Simulation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** A job that has nothing but {@code RANK}, {@code WORLD_SIZE} and a store's address, and whatever a test adds. */
record PlainJob(int size, int port, Map<String, String> more) {
    PlainJob(int size) throws IOException {
        this(size, Loopback.freePort(), Map.of("MUSTER_TIMEOUT", "60"));
    }

    PlainJob with(String name, Object value) {
        Map<String, String> variables = new HashMap<>(more);
        variables.put(name, value.toString());
        return new PlainJob(size, port, variables);
    }

    Map<String, String> variables(int rank) {
        Map<String, String> variables = new HashMap<>(Map.of(
                "RANK", "" + rank, "WORLD_SIZE", "" + size, "MASTER_ADDR", Loopback.HOST, "MASTER_PORT", "" + port));
        variables.putAll(more);
        return variables;
    }

    JoinOptions.Builder options(int rank) {
        return JoinOptions.builder().environment(variables(rank));
    }

    Rank join(int rank) {
        return Muster.join(options(rank).build());
    }

    Future<Rank> startJoining(int rank) {
        return Loopback.inBackground(() -> join(rank));
    }

    /** Joins, acts and closes as one rank, on a thread of its own. */
    Future<Boolean> start(int rank, Simulation.Action action) {
        return Loopback.inBackground(() -> {
            try (Rank joined = join(rank)) {
                action.run(joined);
            }
            return true;
        });
    }

    void run(Simulation.Action action) throws Exception {
        await(IntStream.range(0, size).mapToObj(rank -> start(rank, action)).toList());
    }

    static <T> List<T> await(List<Future<T>> futures) throws Exception {
        List<T> results = new ArrayList<>();
        for (Future<T> future : futures) {
            results.add(future.get());
        }
        return results;
    }
}

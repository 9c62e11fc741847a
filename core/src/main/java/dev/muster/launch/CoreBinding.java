package dev.muster.launch;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.muster.provider.MusterException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Shares cores out among ranks: to each an equal run of them, or one each in turn if they are too few.
 *
 * @param taskset the program that binds
 * @param cores the cores that the launcher may use, each as its hardware threads
 */
record CoreBinding(Path taskset, List<List<Integer>> cores) {
    private static final String ALLOWED = "Cpus_allowed_list:";

    static CoreBinding ofThisProcess(SearchPath programs) {
        Path taskset = programs.find("taskset")
                .orElseThrow(() -> new IllegalArgumentException(
                        "binding to cores needs Linux and its taskset; install util-linux"));
        try {
            String allowed = Files.readAllLines(Path.of("/proc/self/status")).stream()
                    .filter(line -> line.startsWith(ALLOWED))
                    .findFirst()
                    .orElseThrow(() -> new IOException("/proc/self/status does not list them"))
                    .substring(ALLOWED.length());
            var cores = cpus(allowed).stream().collect(groupingBy(CoreBinding::coreOf, LinkedHashMap::new, toList()));
            return new CoreBinding(taskset, List.copyOf(cores.values()));
        } catch (IOException e) {
            throw new MusterException("cannot tell which cores this process may use: " + e.getMessage(), e);
        }
    }

    /** Reads the kernel's form of a list, such as {@code 0-3,8}. */
    static List<Integer> cpus(String list) {
        return Arrays.stream(list.strip().split(",", -1))
                .map(range -> range.split("-", -1))
                .flatMapToInt(ends ->
                        IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])))
                .boxed()
                .toList();
    }

    private static List<Integer> coreOf(int cpu) {
        try {
            return cpus(
                    Files.readString(Path.of("/sys/devices/system/cpu/cpu" + cpu, "topology/thread_siblings_list")));
        } catch (IOException e) {
            return List.of(cpu);
        }
    }

    /** Returns what to put before a rank's command. */
    List<String> prefix(int rank, int ranks) {
        int share = Math.max(1, cores.size() / ranks);
        int first = rank * share % cores.size();
        String cpus = cores.subList(first, first + share).stream()
                .flatMap(List::stream)
                .map(String::valueOf)
                .collect(joining(","));
        return List.of(taskset.toString(), "-c", cpus);
    }
}

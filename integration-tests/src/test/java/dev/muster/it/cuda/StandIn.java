package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.it.cuda.ChildProcess.Outcome;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The stand-ins for the CUDA driver and NCCL, whose source is in {@code src/test/cuda}, and JVMs that run on them. A JVM
 * cannot unload a driver, so the tests' own never loads one.
 */
record StandIn(Path directory, Map<String, String> variables, List<String> classPath) {
    static final String CLEAN = "stand-in: 0 violations, leaked nothing";

    private static final Path SOURCE = Toolchain.ROOT.resolve("integration-tests/src/test/cuda");
    private static final Path TARGET = Toolchain.ROOT.resolve("integration-tests/target/stand-in");

    /** Builds it around the kernels as they are, unless that has been done. */
    static StandIn build() throws IOException, InterruptedException {
        Path headers = Toolchain.headers();
        Path directory = TARGET.resolve("lib");
        Path library = directory.resolve("libcuda.so.1");
        if (!Files.exists(library) || isNewer(SOURCE, library) || isNewer(Toolchain.KERNELS, library)) {
            ChildProcess.run(SOURCE.resolve("build"), headers, TARGET.resolve("objects"), directory)
                    .succeeded();
        }
        return new StandIn(
                directory,
                Map.of("MUSTER_TIMEOUT", "120"),
                List.of(System.getProperty("java.class.path").split(File.pathSeparator)));
    }

    /** Builds the stand-in for NCCL as well, and names it as the library to use. */
    StandIn withNccl() throws IOException, InterruptedException {
        Path source = SOURCE.resolve("nccl");
        Path headers = Toolchain.nccl().resolve("include");
        Path library = TARGET.resolve("nccl/libnccl.so.2");
        if (!Files.exists(library) || isNewer(source, library) || isNewer(SOURCE, library)) {
            ChildProcess.run(source.resolve("build"), Toolchain.headers(), headers, directory, library.getParent())
                    .succeeded();
        }
        return with("MUSTER_NCCL_LIBRARY", library);
    }

    /** Takes the other GPU backend, and JCuda itself, off the class path. */
    StandIn withoutJCuda() {
        return new StandIn(
                directory,
                variables,
                classPath.stream()
                        .filter(entry -> !entry.matches(".*/(backend-jcuda/target|org/jcuda)/.*"))
                        .toList());
    }

    /** Returns a driver that lacks the functions for green contexts. */
    StandIn withoutGreenContexts() {
        return new StandIn(directory.resolve("without-green"), variables, classPath);
    }

    private static boolean isNewer(Path sources, Path product) throws IOException {
        try (Stream<Path> files = Files.list(sources)) {
            return files.anyMatch(
                    file -> file.toFile().lastModified() > product.toFile().lastModified());
        }
    }

    /** Builds it around kernels in which one piece of text has been replaced. */
    StandIn altered(Path scratch, String file, String text, String replacement)
            throws IOException, InterruptedException {
        try (Stream<Path> files = Files.list(Toolchain.KERNELS)) {
            for (Path each : files.toList()) {
                Files.copy(each, scratch.resolve(each.getFileName()));
            }
        }
        String source = Files.readString(scratch.resolve(file));
        assertThat(source).containsOnlyOnce(text);
        Files.writeString(scratch.resolve(file), source.replace(text, replacement));
        ChildProcess.run(SOURCE.resolve("build"), Toolchain.headers(), TARGET.resolve("objects"), scratch, scratch)
                .succeeded();
        return new StandIn(scratch, variables, classPath);
    }

    StandIn with(String variable, Object value) {
        Map<String, String> more = new HashMap<>(variables);
        more.put(variable, value.toString());
        return new StandIn(directory, more, classPath);
    }

    ChildProcess start(String mainClass, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                String.join(File.pathSeparator, classPath)));
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith("muster.testkit."))
                .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
        command.add(mainClass);
        command.addAll(List.of(arguments));
        Map<String, String> all = new HashMap<>(variables);
        all.merge("LD_LIBRARY_PATH", directory.toString(), (more, own) -> own + File.pathSeparator + more);
        return new ChildProcess(command, all);
    }

    Outcome run(String mainClass, String... arguments) throws IOException, InterruptedException {
        try (ChildProcess child = start(mainClass, arguments)) {
            return child.await();
        }
    }

    /** Runs test classes or methods of this package, as {@code Class} or {@code Class#method}. */
    Outcome test(String... tests) throws IOException, InterruptedException {
        return run(GpuSuite.class.getName(), tests);
    }

    /** Runs the testkit between four processes, and checks that none of them broke a rule of the driver or leaked. */
    void passesAsProcesses(Class<? extends GpuProcessConformance> suite, int skipped)
            throws IOException, InterruptedException {
        assertThat(test(suite.getSimpleName()).succeeded())
                .contains(" " + skipped + " skipped")
                .contains(IntStream.range(0, 4)
                        .mapToObj(rank -> "rank " + rank + ", " + CLEAN)
                        .toList());
    }

    Outcome muster(String... arguments) throws IOException, InterruptedException {
        return with("MUSTER_JAVA_OPTS", "-XX:TieredStopAtLevel=1").run("dev.muster.cli.internal.Main", arguments);
    }

    /** Runs a scene of {@link GpuRank} with each rank a process that sees one GPU, which it is given by name. */
    List<Outcome> ranks(int size, Path rendezvous, GpuRank.Scene scene) throws IOException, InterruptedException {
        return ranks(size, rendezvous, scene, _ -> this);
    }

    /** The same with each rank on a stand-in of its own choosing. */
    static List<Outcome> ranks(int size, Path rendezvous, GpuRank.Scene scene, IntFunction<StandIn> standIn)
            throws IOException, InterruptedException {
        List<ChildProcess> ranks = new ArrayList<>();
        try {
            for (int rank = 0; rank < size; rank++) {
                ranks.add(standIn.apply(rank)
                        .with("RANK", rank)
                        .with("WORLD_SIZE", size)
                        .with("MUSTER_RENDEZVOUS_DIR", rendezvous)
                        .with("CUDA_VISIBLE_DEVICES", (rank % 2 == 0 ? "GPU-" : "MIG-") + rank)
                        .start(GpuRank.class.getName(), scene.name()));
            }
            List<Outcome> outcomes = new ArrayList<>();
            for (ChildProcess rank : ranks) {
                outcomes.add(rank.await());
            }
            return outcomes;
        } finally {
            for (ChildProcess rank : ranks) {
                rank.close();
            }
        }
    }
}

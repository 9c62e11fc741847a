package dev.muster.it.docs;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.it.hosts.Namespaces;
import dev.muster.it.mpi.Mpirun;
import dev.muster.it.net.PyTorch;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import javax.tools.JavaFileObject;

/**
 * A directory in which the manual's commands run as written, and leave the checkout as it is. Its {@code ./muster} and
 * its jars use the classes under test, so nothing calls Maven. {@code engine.jar} holds the README's code, and the
 * tutorial's programs are saved under their names.
 */
final class CommandDirectory {
    private static final String CLASS_PATH = System.getProperty("java.class.path");

    private final Path directory;

    CommandDirectory(Path directory) throws IOException {
        this.directory = directory;
        Path muster = Files.writeString(directory.resolve("muster"), """
                #!/bin/sh
                exec '%s/scripts/launch' '%s' "$@"
                """.formatted(Checkout.ROOT, CLASS_PATH));
        Files.setPosixFilePermissions(muster, PosixFilePermissions.fromString("rwx------"));
        for (Path example : Checkout.files("examples/{*.yaml,models/**}").toList()) {
            Path copy = directory.resolve(Checkout.ROOT.relativize(example));
            Files.createDirectories(copy.getParent());
            Files.copy(example, copy);
        }
        Files.writeString(directory.resolve("deployment.yaml"), "cluster: {world_size: 4}");

        for (Block block : Checkout.blocks("java").toList()) {
            if (block.fileName().isPresent()) {
                Files.writeString(directory.resolve(block.fileName().get()), block.text());
            }
        }

        Block engine = Checkout.page("README.md")
                .blocks()
                .filter(block -> block.language().equals("java"))
                .findFirst()
                .orElseThrow();
        pack("engine.jar", "Engine", List.of(Javac.program(engine, "Engine")), List.of());
        Path libraries = Files.createDirectories(directory.resolve("cli/target/lib"));
        Files.copy(directory.resolve("engine.jar"), libraries.resolve("class-path.jar"));
    }

    /** Makes the jars that Maven would make in the example projects. */
    void buildExamples() throws IOException {
        buildExample("tiny-engine", "tiny-engine.jar", "dev.muster.examples.engine.Main");
        buildExample("ring-algorithm", "ring-algorithm-0.2.0-SNAPSHOT.jar", "");
        buildExample("ring-backend", "ring-backend-0.2.0-SNAPSHOT.jar", "");
    }

    private void buildExample(String name, String jar, String main) throws IOException {
        String project = "examples/" + name;
        List<JavaFileObject> sources = new ArrayList<>();
        for (Path file : Checkout.files(project + "/src/main/java/dev/**.java").toList()) {
            if (!file.endsWith("package-info.java")) {
                sources.add(Javac.source(file.getFileName().toString(), Files.readString(file)));
            }
        }
        Path resources = Checkout.ROOT.resolve(project + "/src/main/resources");
        pack(project + "/target/" + jar, main, sources, Files.exists(resources) ? List.of(resources) : List.of());
    }

    /** Makes a jar. One with a main class finds its dependencies through its manifest. */
    private void pack(String name, String main, List<JavaFileObject> sources, List<Path> resources) throws IOException {
        Path classes = Files.createTempDirectory(directory, "classes");
        assertThat(Javac.compile(sources, classes)).isEmpty();

        Manifest manifest = new Manifest();
        Attributes attributes = manifest.getMainAttributes();
        attributes.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        if (!main.isEmpty()) {
            attributes.put(Attributes.Name.MAIN_CLASS, main);
            attributes.put(
                    Attributes.Name.CLASS_PATH,
                    Stream.of(CLASS_PATH.split(File.pathSeparator))
                            .map(entry -> Path.of(entry).toUri().toString())
                            .collect(joining(" ")));
        }
        Path jar = directory.resolve(name);
        Files.createDirectories(jar.getParent());
        try (var out = new JarOutputStream(Files.newOutputStream(jar), manifest)) {
            for (Path root :
                    Stream.concat(Stream.of(classes), resources.stream()).toList()) {
                try (Stream<Path> files = Files.walk(root)) {
                    for (Path file : files.filter(Files::isRegularFile).toList()) {
                        out.putNextEntry(new JarEntry(root.relativize(file).toString()));
                        Files.copy(file, out);
                    }
                }
            }
        }
    }

    /** Requires a command to succeed, and returns what it printed on either stream. */
    String run(Command command) throws IOException, InterruptedException {
        String path = Path.of(System.getProperty("java.home"), "bin") + ":" + System.getenv("PATH");
        List<String> words = new ArrayList<>();
        Optional<String> launcher = launcher(command);
        if (launcher.isPresent()) {
            words.addAll(Namespaces.loopbackOnly());
            path = Path.of(launcher.get()).getParent() + ":" + path;
        }
        words.addAll(List.of("sh", "-ec", command.script()));

        Path log = directory.resolve("output");
        ProcessBuilder builder = new ProcessBuilder(words)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.environment().clear();
        builder.environment()
                .putAll(Map.of(
                        "PATH", path,
                        "HOME", directory.toString(),
                        "TMPDIR", directory.toString(),
                        "JAVA_HOME", System.getProperty("java.home")));
        if (!command.text().contains(" bench ")) {
            // Short runs spend most of their time in the optimising compiler.
            builder.environment().put("MUSTER_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
        }
        Process process = builder.start();
        try {
            process.getOutputStream().close();
            boolean succeeded = process.waitFor(4, TimeUnit.MINUTES) && process.exitValue() == 0;
            String output = Files.readString(log);
            assertThat(succeeded)
                    .as("%s succeeded, after:%n%s", command, output)
                    .isTrue();
            return output;
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }

    /** Returns the installed launcher that a command starts with, if it does, or skips the test if that is missing. */
    private static Optional<String> launcher(Command command) {
        return switch (Command.words(command.text()).getFirst()) {
            case "mpirun" -> Optional.of(Mpirun.MPICH.command().getFirst());
            case "torchrun" -> Optional.of(PyTorch.program("torchrun"));
            default -> Optional.empty();
        };
    }
}

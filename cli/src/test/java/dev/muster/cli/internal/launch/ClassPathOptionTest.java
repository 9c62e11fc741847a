package dev.muster.cli.internal.launch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.internal.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A backend that is compiled here, and so is on no JVM's own class path. */
class ClassPathOptionTest {
    private static final String SERVICE = "META-INF/services/dev.muster.collective.CollectiveProvider";
    private static final String BENCH = "bench allreduce -b 8 -e 8 -n 1 --jit-warmup 0 --json --backend outside";

    @TempDir
    static Path directory;

    private static Path jar;

    @BeforeAll
    static void buildTheJar() throws IOException {
        Path source = Files.writeString(directory.resolve("Outside.java"), """
                import dev.muster.collective.*;
                import dev.muster.memory.*;

                public class Outside implements CollectiveProvider {
                    public String name() { return "outside"; }
                    public boolean isChosenOnlyByName() { return true; }
                    public MemoryKind kind() { return MemoryKind.HOST; }
                    public Collective open(GroupContext group) { return group.open("cpu"); }
                    public Capabilities capabilities() {
                        return Capabilities.builder().types(DataType.values()).reductions(ReduceOp.values()).build();
                    }
                }
                """);
        Path classes = withService("classes", "Outside");
        jar = Files.createDirectory(directory.resolve("lib")).resolve("outside.jar");
        run("javac", "-cp", System.getProperty("java.class.path"), "-d", classes.toString(), source.toString());
        run("jar", "cf", jar.toString(), "-C", classes.toString(), ".");
    }

    private static Path withService(String name, String provider) throws IOException {
        Path file = directory.resolve(name).resolve(SERVICE);
        Files.createDirectories(file.getParent());
        Files.writeString(file, provider);
        return directory.resolve(name);
    }

    private static void run(String tool, String... arguments) {
        assertThat(ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    private static void assertUsed(Outcome outcome) throws IOException {
        assertThat(outcome.status()).as(outcome.err()).isZero();
        assertThat(outcome.json().get("backend").asText()).isEqualTo("outside");
    }

    @Test
    void theFlagServesProcessesAndHidesTheVariable() throws IOException {
        assertUsed(Outcome.of(Map.of("MUSTER_CLASS_PATH", "/no/such.jar"), BENCH + " --class-path " + jar));
    }

    @Test
    void theVariableServesThreadsAndTakesWildcardsAndDirectories() throws IOException {
        assertUsed(Outcome.of(Map.of("MUSTER_CLASS_PATH", ":" + jar.resolveSibling("*")), BENCH + " --threads"));
        Path plan = Files.writeString(directory.resolve("plan.yaml"), "cluster: {world_size: 2}");
        assertUsed(Outcome.of(
                Map.of("MUSTER_CLASS_PATH", directory.resolve("classes").toString()),
                "rehearse --threads --json --backend outside " + plan));
        assertThat(Outcome.of(Map.of(), BENCH).err()).contains("no backend 'outside'", "--class-path");
    }

    @Test
    @Tag("thorough")
    void theDoctorTriesIt() {
        assertThat(Outcome.of(Map.of(), "doctor --class-path " + jar).out()).contains("outside (host memory): usable");
    }

    @Test
    void whatCannotBeLoadedIsBadInput() throws IOException {
        Map.of(
                        directory.resolve("missing.jar"), "missing.jar', which is neither a jar nor a directory",
                        directory.resolve("Outside.java"), "Outside.java', which is neither",
                        withService("incomplete", "Absent"), "Absent")
                .forEach((entry, complaint) -> {
                    Outcome outcome = Outcome.of(Map.of(), "doctor --class-path " + entry);
                    assertThat(outcome.err()).hasLineCount(1).contains(complaint, "--class-path");
                    assertThat(outcome.status()).isEqualTo(2);
                });
    }
}

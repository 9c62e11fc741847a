package dev.muster.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The scripts in a checkout whose path has a space, with stand-ins for JDKs: their java prints its arguments. */
class ScriptsTest {
    private static final Path ROOT = Path.of(System.getProperty("muster.root"));
    private static final String VECTORS = "--add-modules=jdk.incubator.vector";

    @TempDir
    Path directory;

    private Path checkout;

    @BeforeEach
    void checkOut() throws IOException {
        checkout = directory.toRealPath().resolve("my checkout");
        for (String script : List.of("muster", "mvnw", "scripts/find-jdk", "scripts/launch")) {
            Files.createDirectories(checkout.resolve(script).getParent());
            Files.copy(ROOT.resolve(script), checkout.resolve(script), StandardCopyOption.COPY_ATTRIBUTES);
        }
        Files.createDirectories(checkout.resolve("cli/src/main"));
        Files.createFile(checkout.resolve("pom.xml"));
        Files.createFile(checkout.resolve("cli/pom.xml"));
        Files.createDirectories(checkout.resolve("cli/target"));
        Files.createFile(checkout.resolve("cli/target/built"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"muster", "mvnw"})
    void withoutAJdk25OneLineGivesTheRemedy(String script) throws Exception {
        Outcome outcome = run(Map.of("MUSTER_JDK_PATH", jdk("17.0.9")), script, "--version");
        assertThat(outcome.err()).hasLineCount(1).contains("needs a JDK 25", "install one");
        assertThat(outcome.out()).isEmpty();
        assertThat(outcome.status()).isEqualTo(1);
    }

    @Test
    void version25IsPreferredAndALaterOneWillDo() throws Exception {
        String others = jdk("17.0.9") + ":" + jdk("26");
        assertThat(run(Map.of("MUSTER_JDK_PATH", others + ":" + jdk("25.0.1")), "scripts/find-jdk")
                        .out())
                .endsWith("jdk 25.0.1\n");
        assertThat(run(Map.of("MUSTER_JDK_PATH", others), "scripts/find-jdk").out())
                .endsWith("jdk 26\n");
    }

    @Test
    void argumentsPassUnchanged() throws Exception {
        Outcome outcome = run(Map.of("MUSTER_JDK_PATH", jdk("25")), "muster", "plan", "a b.yaml", "*", "");
        assertThat(outcome.out().lines()).endsWith(Main.class.getName(), "plan", "a b.yaml", "*", "");
        assertThat(outcome.out()).contains(checkout + "/cli/target/lib/*");
        assertThat(outcome.err()).isEmpty();
    }

    @Test
    void onlyAJvmThatIsARankGetsTheVectorApi() throws Exception {
        Map<String, String> alone = Map.of("MUSTER_JDK_PATH", jdk("25"));
        Map<String, String> launched = Map.of("MUSTER_JDK_PATH", jdk("25"), "OMPI_COMM_WORLD_SIZE", "2");
        assertThat(run(alone, "muster", "bench", "allreduce").out()).doesNotContain(VECTORS);
        assertThat(run(alone, "muster", "bench", "allreduce", "--threads").out())
                .contains(VECTORS);
        assertThat(run(launched, "muster", "rehearse", "a.yaml").out()).contains(VECTORS);
        assertThat(run(launched, "muster", "plan", "a.yaml").out()).doesNotContain(VECTORS);
    }

    @Test
    void aStaleCheckoutIsBuiltOnceAndOffStandardOutput() throws Exception {
        script(checkout.resolve("mvnw"), "echo maven ran");
        Files.setLastModifiedTime(checkout.resolve("cli/target/built"), FileTime.fromMillis(0));
        Map<String, String> variables = Map.of("MUSTER_JDK_PATH", jdk("25"));
        Outcome first = run(variables, "muster", "doctor");
        assertThat(first.err()).contains("maven ran");
        assertThat(first.out()).doesNotContain("maven ran").contains("doctor");
        assertThat(run(variables, "muster", "doctor").err()).isEmpty();
    }

    private String jdk(String version) throws IOException {
        Path home = directory.resolve("jdk " + version);
        Files.createDirectories(home.resolve("bin"));
        Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + "\"\n");
        script(home.resolve("bin/java"), "printf '%s\\n' \"$@\"");
        script(home.resolve("bin/javac"), "");
        return home.toString();
    }

    private static void script(Path file, String body) throws IOException {
        Files.writeString(file, "#!/bin/sh\n" + body + "\n");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
    }

    private Outcome run(Map<String, String> variables, String script, String... arguments) throws Exception {
        List<String> words = new ArrayList<>(List.of(checkout.resolve(script).toString()));
        words.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(words);
        builder.environment().keySet().retainAll(List.of("PATH"));
        builder.environment().putAll(variables);
        return Outcome.of(builder.start());
    }
}

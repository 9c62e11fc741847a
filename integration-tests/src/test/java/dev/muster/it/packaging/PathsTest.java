package dev.muster.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.it.packaging.Libraries.Place;
import dev.muster.it.packaging.Libraries.Program;
import dev.muster.it.packaging.program.Injected;
import dev.muster.it.packaging.program.Plain;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Programs on the class path and on the module path. All that they print is compared, so a warning fails a test. */
@Tag("thorough")
class PathsTest {
    private static final String GUICE = "com/google/inject|guava/guava|failureaccess|jakarta.inject-api|aopalliance";

    @TempDir
    Path directory;

    @Test
    void bothPathsGiveTheSameBackendsWithoutGuiceOrAFlag() throws Exception {
        Program program =
                Libraries.muster().compile(directory, Plain.class, "uses dev.muster.collective.CollectiveProvider;");
        assertThat(program.path()).doesNotContain("guice", "guava");

        List<String> lines = program.run(Place.CLASS_PATH, List.of(), Map.of(), "cpu", "tcp");
        assertThat(lines).hasSize(3).endsWith("[cpu 3, cpu 3]", "[tcp 3, tcp 3]");
        assertThat(lines.getFirst()).contains("cpu", "cuda-ipc");
        assertThat(program.run(Place.MODULE_PATH, List.of(), Map.of(), "cpu", "tcp"))
                .isEqualTo(lines);
    }

    @Test
    void guiceInjectsWithoutAWarning() throws Exception {
        // Guice's jar has no descriptor, so whoever requires it also requires the modules that it needs.
        Program program = Libraries.muster()
                .and(GUICE)
                .compile(
                        directory,
                        Injected.class,
                        "requires com.google.guice; requires com.google.common; requires jakarta.inject;");

        for (Place place : Place.values()) {
            assertThat(program.run(place, List.of(), Map.of()))
                    .as("on the %s", place)
                    .containsExactly("dense.tp");
        }
    }

    @Test
    void theCommandStartsItsRanksFromTheModulePath() throws Exception {
        Program muster = Libraries.muster()
                .and(GUICE, "cli/target", "model/target", "info/picocli", "fasterxml/jackson")
                .command(directory);
        String file = Files.writeString(directory.resolve("two.yaml"), "cluster: {world_size: 2}")
                .toString();

        assertThat(muster.run(Place.MODULE_PATH, List.of(), Map.of(), "--version"))
                .singleElement()
                .asString()
                .matches("muster \\d.*");
        for (String[] arguments :
                new String[][] {{"rehearse", file, "--json"}, {"rehearse", file, "--json", "--threads"}}) {
            assertThat(String.join("\n", muster.run(Place.MODULE_PATH, List.of(), Map.of(), arguments)))
                    .containsPattern("\"ok\" ?: ?true")
                    .doesNotContain("WARNING");
        }
    }
}

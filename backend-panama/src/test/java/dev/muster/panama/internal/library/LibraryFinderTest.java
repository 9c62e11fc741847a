package dev.muster.panama.internal.library;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The library that is found is a copy of one of the JDK's own. */
@EnabledOnOs(OS.LINUX)
class LibraryFinderTest {
    private static final Setting<Path> SETTING = Setting.ofPath("SAMPLE_LIBRARY");
    private static final String NAME = "libmustersample.so.1";
    private static final LibraryFinder FINDER = new LibraryFinder(SETTING, "libmustersample.so.2", NAME);

    @TempDir
    Path root;

    @ParameterizedTest
    @CsvSource({
        "CUDA_HOME, lib64",
        "CUDA_HOME, targets/x86_64-linux/lib",
        "CONDA_PREFIX, lib",
        "CONDA_PREFIX, lib/python3.12/site-packages/nvidia/nccl/lib",
        "VIRTUAL_ENV, lib/python3.13/site-packages/nvidia/nccl/lib",
        "HOME, .local/lib/python3.11/site-packages/nvidia/nccl/lib",
        "SAMPLE_LIBRARY, ''"
    })
    void looksBelowAVariable(String variable, String directory) throws IOException {
        Path file = install(root.resolve(directory));
        assertThat(FINDER.load(settings(variable, root)).location()).isEqualTo(file.toString());
    }

    @ParameterizedTest
    @CsvSource({"python3, local/lib/python3.10/dist-packages/nvidia/nccl/lib", "mpirun, lib/x86_64-linux-gnu"})
    void looksBesideAProgramOnThePathAndWhereItLinks(String name, String directory) throws IOException {
        Path program = Files.createDirectories(root.resolve("real/bin")).resolve(name);
        Files.createFile(program, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Path bin = Files.createDirectories(root.resolve("links/bin"));
        Files.createSymbolicLink(bin.resolve(name), program);
        Settings settings = Settings.of(Map.of("PATH", root.resolve("missing") + "::" + bin));

        Path far = install(root.toRealPath().resolve("real").resolve(directory));
        assertThat(FINDER.load(settings).location()).isEqualTo(far.toString());
        Path near = install(root.resolve("links").resolve(directory));
        assertThat(FINDER.load(settings).location()).isEqualTo(near.toString());
    }

    @Test
    void takesAPreferredInstallationThenTheLoadersPathThenTheRest() throws IOException {
        LibraryFinder finder = new LibraryFinder(SETTING, NAME, "libm.so.6");
        Path file = install(root.resolve("lib"));
        Settings settings = settings("CONDA_PREFIX", root);
        assertThat(finder.load(settings).location()).isEqualTo("libm.so.6");
        assertThat(finder.load(settings, List.of(root)).location()).isEqualTo(file.toString());
    }

    @Test
    void aSettingIsNeverOverruled() throws IOException {
        Path file = install(root.resolve("lib"));
        Settings settings = settings("CONDA_PREFIX", root);
        assertThat(FINDER.load(settings.with(SETTING, file)).location()).isEqualTo(file.toString());
        assertThatThrownBy(() -> FINDER.load(settings.with(SETTING, root.resolve("typo"))))
                .isInstanceOf(UnavailableException.class)
                .hasMessageEndingWith("at %s, which SAMPLE_LIBRARY names", root.resolve("typo"));
    }

    @Test
    void saysWhereItLookedAndLeavesStubsAlone() throws IOException {
        install(root.resolve("lib64/stubs"));
        assertThatThrownBy(() -> FINDER.load(settings("CUDA_HOME", root)))
                .isInstanceOf(UnavailableException.class)
                .hasMessage("there is no libmustersample.so.2 or %s on the loader's path or below %s", NAME, root);
    }

    @Test
    void aMissingSymbolIsAReason() throws IOException {
        install(root);
        Library library = FINDER.load(settings("SAMPLE_LIBRARY", root));
        assertThat(library.require("malloc").address()).isNotZero();
        assertThatThrownBy(() -> library.require("sampleOpen"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContainingAll(NAME, "no sampleOpen");
    }

    private static Settings settings(String variable, Path value) {
        return Settings.of(Map.of(variable, value.toString()));
    }

    private static Path install(Path directory) throws IOException {
        Path real = Path.of(System.getProperty("java.home"), "lib", "libsyslookup.so");
        return Files.copy(real, Files.createDirectories(directory).resolve(NAME));
    }
}

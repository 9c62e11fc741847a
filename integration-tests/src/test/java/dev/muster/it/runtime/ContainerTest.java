package dev.muster.it.runtime;

import static dev.muster.it.runtime.Jobs.PLAIN_JVM;
import static dev.muster.it.runtime.Jobs.expect;
import static dev.muster.it.runtime.Jobs.joined;
import static dev.muster.it.runtime.Jobs.tellAndExpect;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.internal.Main;
import dev.muster.it.machine.Machine;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Ranks under the limits of a container, made from real namespaces, mounts and users. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ContainerTest {
    private static final int NOBODY = 65534;

    /** Runs what follows it with a {@code /dev/shm} of its own, as large as Docker's. */
    private static final List<String> CONTAINER = List.of(
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            "mount -t tmpfs -o size=64m shm /dev/shm && exec \"$@\"",
            "sh");

    @RegisterExtension
    final Jobs jobs = new Jobs();

    @TempDir
    Path directory;

    private static List<String> inContainer(List<String> command) throws InterruptedException {
        Machine.require(
                Machine.succeeds(concat(CONTAINER, List.of("true"))),
                "this test mounts a tmpfs in a namespace, with unshare");
        return concat(CONTAINER, command);
    }

    private static List<String> concat(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    private RankProcess start(List<String> java, int rank) throws IOException {
        return jobs.start(java, rank, 2, directory.resolve("rendezvous"), Map.of("MUSTER_TCP_ADDRESS", "127.0.0.1"));
    }

    @Test
    void aFullSharedMemoryRefusesAnAllocationAndCallsGoOn() throws Exception {
        RankProcess first = start(inContainer(PLAIN_JVM), 0);
        expect(List.of(first), "started");
        List<String> beside =
                List.of("nsenter", "--target", "" + first.pid(), "--user", "--mount", "--preserve-credentials");
        RankProcess second = start(concat(beside, PLAIN_JVM), 1);
        expect(List.of(second), "started");
        List<RankProcess> ranks = List.of(first, second);
        tellAndExpect(ranks, "join", "joined");
        tellAndExpect(ranks, "backend", "cpu");

        first.tell("exhaust");
        second.tell("exhaust");
        for (RankProcess rank : ranks) {
            assertThat(rank.answer()).containsPattern("5242880 bytes are needed and \\d+ are free in /dev/shm;");
        }
        tellAndExpect(ranks, "sum", "sum 3");
    }

    @Test
    @Tag("thorough")
    void eightProcessesRehearseInDockersSharedMemory() throws Exception {
        Path example = Path.of(System.getProperty("muster.root"), "examples", "moe-8.yaml");
        List<String> rehearse = List.of(Main.class.getName(), "rehearse", example.toString(), "--backend", "cpu");
        Process process = new ProcessBuilder(inContainer(concat(PLAIN_JVM, rehearse)))
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(process.inputReader().readAllAsString()).contains("Rehearsed 8 ranks on cpu", "OK: ");
        } finally {
            process.destroyForcibly();
        }
    }

    @Test
    void ranksThatShareAHostNameButNoMemoryFindThatOutAndUseTcp() throws Exception {
        List<String> java = inContainer(PLAIN_JVM);
        List<RankProcess> ranks = joined(List.of(start(java, 0), start(java, 1)));
        tellAndExpect(ranks, "backend", "tcp");
        tellAndExpect(ranks, "sum", "sum 3");
    }

    /** The kernel lets a process trace another only if their groups are the same too. */
    @Test
    void ranksThatAreNotRootAndMayNotTraceEachOtherShareMemory() throws Exception {
        Machine.require(
                Machine.succeeds(concat(asNobody(NOBODY), List.of("test", "-x", Jobs.JAVA))),
                "this test starts as root, and runs the JDK as another user, with setpriv");
        Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxrwxrwx"));
        List<String> java = List.of(Jobs.JAVA, "-cp", readableClassPath());
        List<RankProcess> ranks =
                joined(List.of(start(concat(asNobody(NOBODY), java), 0), start(concat(asNobody(NOBODY - 1), java), 1)));

        List<String> peek = List.of("cat", "/proc/" + ranks.getFirst().pid() + "/maps");
        assertThat(Machine.succeeds(concat(asNobody(NOBODY), peek))).isTrue();
        assertThat(Machine.succeeds(concat(asNobody(NOBODY - 1), peek))).isFalse();
        tellAndExpect(ranks, "backend", "cpu");
        tellAndExpect(ranks, "sum", "sum 3");
        tellAndExpect(ranks, "close", "closed");
    }

    private static List<String> asNobody(int group) {
        return List.of("setpriv", "--reuid=" + NOBODY, "--regid=" + group, "--clear-groups");
    }

    /** The build may lie where only its owner can read, so the parts that a rank needs are copied. */
    private String readableClassPath() throws InterruptedException {
        Pattern needed = Pattern.compile("/(api|core|backend-cpu-sim|integration-tests)/target/");
        List<String> copies = new ArrayList<>();
        for (String entry : Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(needed.asPredicate())
                .filter(entry -> Files.exists(Path.of(entry)))
                .toList()) {
            copies.add(directory.resolve("classes-" + copies.size()).toString());
            assertThat(Machine.succeeds(List.of("cp", "-R", entry, copies.getLast())))
                    .isTrue();
        }
        assertThat(Machine.succeeds(concat(List.of("chmod", "-R", "a+rX"), copies)))
                .isTrue();
        return String.join(File.pathSeparator, copies);
    }
}

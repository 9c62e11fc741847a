package dev.muster.it.hosts;

import dev.muster.it.mpi.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Two hosts and a login node on a switch, all in namespaces of their own. Each host has its own name, network stack and
 * {@code /dev/shm}; they share the other files, as a cluster's nodes do. Closing ends every process on them.
 */
final class TestHosts implements AutoCloseable {
    static final List<String> NAMES = List.of("host0", "host1");
    static final String SUBNET = "192.0.2.0/24";

    private static final String ADDRESSES = """
            127.0.0.1 localhost
            192.0.2.1 login
            192.0.2.10 host0
            192.0.2.11 host1
            """;

    /** The first process of the login node. It lives until its input ends, so the hosts cannot outlive the test's JVM. */
    private static final String SET_UP = """
            hostname login
            mount --bind hosts /etc/hosts
            ip link set lo up
            ip link add switch type bridge
            ip address add 192.0.2.1/24 dev switch
            ip link set switch up
            for n in 0 1; do
              unshare --net --uts --ipc --mount sh -ec "
                hostname host$n
                mount -t tmpfs shm /dev/shm
                mount -t sysfs sys /sys
                sleep infinity & echo \\$! >host$n.pid"
              ip link add port-host$n type veth peer name eth0 netns "$(cat host$n.pid)"
              ip link set port-host$n master switch up
              ./rsh host$n "ip link set lo up && ip address add 192.0.2.1$n/24 dev eth0 && ip link set eth0 up"
            done
            echo ready
            exec cat
            """;

    /** Runs a command line on a host, as ssh would. */
    private static final String REMOTE_SHELL = """
            #!/bin/sh
            host=$1
            shift
            exec nsenter --target "$(cat "$(dirname "$0")/$host.pid")" --net --uts --ipc --mount --wd sh -c "$*"
            """;

    private final Path directory;
    private final Job login;

    TestHosts(Path directory) throws IOException, InterruptedException {
        this.directory = directory;
        List<String> isolated = Namespaces.ofALoginNode();
        Files.writeString(directory.resolve("hosts"), ADDRESSES);
        Files.writeString(remoteShell(), REMOTE_SHELL);
        Files.setPosixFilePermissions(remoteShell(), PosixFilePermissions.fromString("rwx------"));
        login = new Job(directory, Map.of(), isolated, List.of("sh", "-ec", SET_UP));
        login.await(() -> login.output().contains("ready"));
    }

    /** Returns the program with which a launcher on the login node reaches the hosts. */
    Path remoteShell() {
        return directory.resolve("rsh");
    }

    Job startOnLoginNode(Map<String, String> variables, List<String> launcher, List<String> program)
            throws IOException {
        long first = login.process().children().findFirst().orElseThrow().pid();
        List<String> command = new ArrayList<>(enter(first, "--user", "--preserve-credentials", "--pid"));
        command.addAll(launcher);
        return new Job(directory, variables, command, program);
    }

    Job startOn(String host, Map<String, String> variables, List<String> program) throws IOException {
        long first = Long.parseLong(
                Files.readString(directory.resolve(host + ".pid")).strip());
        return startOnLoginNode(variables, enter(first, "--ipc"), program);
    }

    private static List<String> enter(long process, String... more) {
        List<String> command = new ArrayList<>(
                List.of("nsenter", "--target", String.valueOf(process), "--net", "--uts", "--mount", "--wd"));
        command.addAll(List.of(more));
        return command;
    }

    /** Has the switch drop all that comes from a host or goes to it. No kernel on either side is told. */
    void cutOff(String host) throws IOException, InterruptedException {
        try (Job ip = startOnLoginNode(Map.of(), List.of(), List.of("ip", "link", "set", "port-" + host, "nomaster"))) {
            var _ = ip.result();
        }
    }

    /** Waits until no JVM runs on any host. One that has ended has no program, even if nothing has reaped it. */
    void awaitEndOfJvms(List<Job> jobs) throws InterruptedException {
        login.await(() -> Stream.concat(Stream.of(login), jobs.stream())
                .flatMap(job -> job.process().descendants())
                .flatMap(process -> process.info().command().stream())
                .noneMatch(program -> program.endsWith("/java")));
    }

    @Override
    public void close() {
        login.close();
    }
}

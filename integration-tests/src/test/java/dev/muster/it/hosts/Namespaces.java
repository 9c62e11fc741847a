package dev.muster.it.hosts;

import dev.muster.it.machine.Machine;
import java.util.List;
import java.util.stream.Stream;

/** Linux namespaces, made without privileges inside a user namespace. Where that is refused, a test is skipped. */
public final class Namespaces {
    private Namespaces() {}

    /** Returns the words that run a command with no network but the loopback. */
    public static List<String> loopbackOnly() {
        return required("unshare", "-rn", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh");
    }

    /** Returns the words that run a command as the first process of a machine that can make further hosts. */
    static List<String> ofALoginNode() {
        List<String> words = List.of("unshare", "-rnumpf", "--mount-proc", "--kill-child");
        String needs = "ip link add one type bridge && ip link add two type veth && mount -t sysfs sys /sys";
        var _ = required(Stream.concat(words.stream(), Stream.of("sh", "-c", needs + " && nsenter -V"))
                .toArray(String[]::new));
        return words;
    }

    /** Returns words to put before a command, after trying them. */
    private static List<String> required(String... prefix) {
        List<String> trial = Stream.concat(Stream.of(prefix), Stream.of("true")).toList();
        Machine.require(Machine.succeeds(trial), "this system cannot run: " + String.join(" ", prefix));
        return List.of(prefix);
    }
}

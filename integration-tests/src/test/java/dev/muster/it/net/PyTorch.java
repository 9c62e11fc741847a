package dev.muster.it.net;

import dev.muster.it.machine.Machine;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The real PyTorch. Without it a test is skipped. */
public final class PyTorch {
    private static final Map<String, String> ON_LOOPBACK = Map.of("GLOO_SOCKET_IFNAME", "lo", "OMP_NUM_THREADS", "1");

    private PyTorch() {}

    /** Returns the path of one of its programs. */
    public static String program(String name) {
        return Machine.tool("pytorch").resolve("bin").resolve(name).toString();
    }

    static String script(String name) {
        return Path.of(System.getProperty("muster.root"), "integration-tests/src/test/python", name)
                .toString();
    }

    static Program python(String script, Object argument) throws IOException {
        return new Program(List.of(program("python"), script(script), argument.toString()), ON_LOOPBACK);
    }

    /** Returns torchrun's flags for a store at a fixed address. */
    static String fixedAddress() throws IOException {
        return "--master-addr=" + Loopback.HOST + " --master-port=" + Loopback.freePort();
    }

    /** Starts torchrun with flags that are split at spaces. */
    static Program torchrun(String flags, List<String> command) throws IOException {
        List<String> words = new ArrayList<>(List.of(program("torchrun")));
        words.addAll(List.of(flags.split(" ")));
        words.addAll(command);
        return new Program(words, ON_LOOPBACK);
    }
}

package dev.muster.it.cuda;

import dev.muster.it.machine.Machine;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** The compilers and headers that the GPU tests need. Without one they are skipped, unless that is forbidden. */
final class Toolchain {
    static final Path ROOT = Path.of(System.getProperty("muster.root", "."));
    static final Path KERNELS = ROOT.resolve("backend-jcuda/src/main/cuda");

    private Toolchain() {}

    /** Returns a file that {@code scripts/cuda-tools} installs. */
    static Path tool(String name) {
        Path tool = tools().resolve(name);
        Machine.require(Files.exists(tool), tool + " is missing; run scripts/cuda-tools");
        return tool;
    }

    private static Path tools() {
        return Path.of(System.getenv().getOrDefault("MUSTER_CUDA_TOOLS", Machine.cache() + "/cuda"));
    }

    /** Returns the prefix of the real NCCL, which {@code scripts/tools} installs. */
    static Path nccl() {
        return Machine.tool("nccl");
    }

    /** Returns the directory of {@code cuda.h}, on a machine that can build the stand-in. */
    static Path headers() {
        Machine.require(
                System.getProperty("os.name").equals("Linux")
                        && System.getProperty("os.arch").equals("amd64"),
                "the stand-in needs Linux on x86-64");
        Machine.require(
                Pattern.compile(":")
                        .splitAsStream(System.getenv("PATH"))
                        .anyMatch(place -> Files.exists(Path.of(place, "g++"))),
                "the stand-in needs g++ 12 or later");
        Path installed = Path.of(System.getenv().getOrDefault("CUDA_HOME", "/usr/local/cuda"), "include");
        String own = "12.4/targets/x86_64-linux/include";
        return Files.exists(installed.resolve("cuda.h")) && !Files.exists(tools().resolve(own)) ? installed : tool(own);
    }
}

package dev.muster.cpu.internal.reduce;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** What is chosen depends on the JVM's flags, so each case has a JVM of its own. */
class VectorSupportTest {
    private static final String ADD_MODULE = "--add-modules=jdk.incubator.vector";

    @Test
    void withoutTheModuleItIsScalarAndSilentAndNamesTheFlag() throws Exception {
        assertThat(probe())
                .containsExactly(
                        "ScalarReducer",
                        "scalar: the Vector API is absent; start java with --add-modules jdk.incubator.vector");
    }

    @Test
    void withoutTheOptimisingCompilerItIsScalar() throws Exception {
        assertThat(probe(ADD_MODULE, "-XX:TieredStopAtLevel=1"))
                .contains("ScalarReducer")
                .anyMatch(line -> line.startsWith("scalar: the optimising compiler is off"));
    }

    @Test
    void narrowVectorsGiveTheSameBits() throws Exception {
        assertThat(probe(ADD_MODULE, "-XX:MaxVectorSize=16")).endsWith("VectorReducer", "128-bit vectors");
    }

    private static List<String> probe(String... flags) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(flags));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Probe.class.getName()));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        Process process = builder.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        return output.lines().toList();
    }

    /** Checks every reduction, then prints what ran them. */
    static final class Probe {
        private Probe() {}

        public static void main(String[] args) {
            Reducer chosen = Reducer.create(Settings.of(Map.of()));
            Reducer reducer = chosen instanceof VectorReducer ? new VectorReducer(KernelWarmup.NEVER) : chosen;
            SplittableRandom random = new SplittableRandom(1);
            for (DataType type : DataType.values()) {
                for (ReduceOp op : ReduceOp.values()) {
                    new ReductionCase(type, op, 3, 131, ReductionCase.APART, ReductionCase.mixed(type, random))
                            .check(reducer);
                }
            }
            System.out.println(reducer.getClass().getSimpleName());
            System.out.println(Reducer.description());
        }
    }
}

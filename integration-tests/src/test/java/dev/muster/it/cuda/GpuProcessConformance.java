package dev.muster.it.cuda;

import dev.muster.testkit.ProcessConformance;
import java.util.List;
import java.util.Set;

/** The whole testkit with 2, 3 and 4 ranks as processes, which inherit the driver of the JVM that runs it. */
abstract class GpuProcessConformance extends ProcessConformance {
    static {
        Runtime.getRuntime().addShutdownHook(new Thread(GpuSuite::awaitTeardown));
    }

    @Override
    protected Set<Integer> worldSizes() {
        return Set.of(2, 3, 4);
    }

    @Override
    protected List<String> jvmOptions(int rank) {
        return List.of("--enable-native-access=ALL-UNNAMED", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");
    }

    /** Passes on what the stand-in, if that is the driver, has to say of each process. */
    @Override
    protected void checkOutput(String output, int rank) {
        output.lines()
                .filter(line -> line.startsWith("stand-in"))
                .forEach(line -> System.out.println("rank " + rank + ", " + line));
    }
}

package dev.muster.testkit;

import dev.muster.testkit.internal.RuleServer;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.platform.commons.support.ReflectionSupport;

/** What the processes of a {@link ProcessConformance} run. The arguments are its class and the crew's directory. */
final class RankProcessMain {
    private RankProcessMain() {}

    public static void main(String[] arguments) throws ClassNotFoundException, IOException, InterruptedException {
        Class<? extends ProcessConformance> type = Class.forName(arguments[0]).asSubclass(ProcessConformance.class);
        new RuleServer(Path.of(arguments[1]), (rule, worldLauncher) -> {
                    CollectiveConformance suite = ReflectionSupport.newInstance(type);
                    suite.useLauncher(worldLauncher);
                    ReflectionSupport.invokeMethod(
                            ReflectionSupport.findMethod(ProcessConformance.class, rule)
                                    .orElseThrow(),
                            suite);
                })
                .serve();
    }
}

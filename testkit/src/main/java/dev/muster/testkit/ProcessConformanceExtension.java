package dev.muster.testkit;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.testkit.internal.RankProcesses;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.opentest4j.TestAbortedException;

/** Hands the rules of one {@link ProcessConformance} class to a crew of processes, in place of running them here. */
final class ProcessConformanceExtension implements InvocationInterceptor, AfterAllCallback {
    private @Nullable Running running;

    private record Running(RankProcesses processes, ProcessConformance suite) {}

    @Override
    public void interceptTestMethod(
            Invocation<@Nullable Void> invocation, ReflectiveInvocationContext<Method> test, ExtensionContext context)
            throws Throwable {
        ProcessConformance suite = (ProcessConformance) context.getRequiredTestInstance();
        Method rule = test.getExecutable();
        if (rule.getDeclaringClass() == CollectiveConformance.class) {
            invocation.skip();
            run(suite, rule.getName());
        } else if (rule.getDeclaringClass() == ProcessConformance.class) {
            invocation.skip();
            runRuleThatKills(suite, rule.getName());
        } else {
            invocation.proceed();
        }
    }

    private static void runRuleThatKills(ProcessConformance suite, String rule)
            throws IOException, InterruptedException {
        assumeTrue(suite.launcher(sizeOf(suite)).isEmpty(), "a launcher ends all processes when one dies");
        try (RankProcesses processes = startProcesses(suite)) {
            processes.run(rule);
        }
    }

    private static int sizeOf(ProcessConformance suite) {
        return Collections.max(suite.checkedWorldSizes());
    }

    private synchronized void run(ProcessConformance suite, String rule) throws IOException, InterruptedException {
        Running serving = running != null ? running : new Running(startProcesses(suite), suite);
        running = serving;
        try {
            serving.processes().run(rule);
        } catch (TestAbortedException e) {
            throw e;
        } catch (Throwable e) {
            running = null;
            serving.processes().close();
            throw e;
        }
    }

    @Override
    public synchronized void afterAll(ExtensionContext context) throws IOException, InterruptedException {
        Running last = running;
        running = null;
        if (last != null) {
            try (RankProcesses processes = last.processes()) {
                List<String> outputs = processes.shutDown();
                for (int rank = 0; rank < outputs.size(); rank++) {
                    last.suite().checkOutput(outputs.get(rank), rank);
                }
            }
        }
    }

    private static RankProcesses startProcesses(ProcessConformance suite) throws IOException {
        int size = sizeOf(suite);
        List<String> launcher = suite.launcher(size);
        RankProcesses processes = new RankProcesses(size);
        try {
            for (int rank = 0; rank < (launcher.isEmpty() ? size : 1); rank++) {
                ProcessBuilder process = new ProcessBuilder(command(launcher, suite, rank, processes.directory()));
                if (launcher.isEmpty()) {
                    process.environment().putAll(identity(rank, size, processes.directory()));
                }
                suite.environment(process.environment(), rank);
                processes.start(process);
            }
            return processes;
        } catch (Throwable e) {
            processes.close();
            throw e;
        }
    }

    private static Map<String, String> identity(int rank, int size, Path directory) {
        return Map.of(
                "RANK", String.valueOf(rank),
                "LOCAL_RANK", String.valueOf(rank),
                "WORLD_SIZE", String.valueOf(size),
                "MUSTER_RENDEZVOUS_DIR", directory.resolve("rendezvous").toString());
    }

    private static List<String> command(List<String> launcher, ProcessConformance suite, int rank, Path directory) {
        List<String> command = new ArrayList<>(launcher);
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.add("--enable-native-access=ALL-UNNAMED");
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith("muster."))
                .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
        command.addAll(suite.jvmOptions(rank));
        String classPath = Stream.of("java.class.path", "jdk.module.path")
                .map(name -> System.getProperty(name, ""))
                .filter(path -> !path.isEmpty())
                .collect(joining(File.pathSeparator));
        command.addAll(List.of(
                "-cp",
                classPath,
                RankProcessMain.class.getName(),
                suite.getClass().getName(),
                directory.toString()));
        return command;
    }
}

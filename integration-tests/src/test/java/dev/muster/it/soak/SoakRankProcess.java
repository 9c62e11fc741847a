package dev.muster.it.soak;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The supervisor's end of a {@link SoakRank}. */
final class SoakRankProcess {
    /** These keep the JVM's own memory and threads still, so that what moves is Muster's. */
    private static final List<String> STEADY = List.of(
            "-XX:+UseSerialGC",
            "-Xmx160m",
            "-XX:MarkSweepAlwaysCompactCount=1",
            "-XX:TrimNativeHeapInterval=500",
            "-XX:-UseDynamicNumberOfCompilerThreads",
            "-XX:-UsePerfData");

    private static final List<String> OUTPUT_FOR_REPORTS_ONLY =
            List.of("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr");

    private final Process process;
    private final Path log;
    private final ObjectOutputStream orders;
    private volatile boolean killed;

    /** What a rank's JVM runs. */
    enum Code {
        /** The optimising compiler and the Vector API. */
        VECTOR("--add-modules=jdk.incubator.vector", "-Xms160m", "-XX:+AlwaysPreTouch"),
        /** The optimising compiler. */
        SCALAR("-Xms160m", "-XX:+AlwaysPreTouch"),
        /** The quick compiler alone, for a short run. */
        QUICK("-XX:TieredStopAtLevel=1", "-Xms160m", "-XX:+AlwaysPreTouch"),
        /** The same with its heap untouched, for a process whose resources nobody judges. */
        DOOMED("-XX:TieredStopAtLevel=1");

        private final String flags;

        Code(String... flags) {
            this.flags = String.join(" ", flags);
        }
    }

    /** A report, and when it came by {@link System#nanoTime}. */
    record TimedReport(SoakRankProcess from, RankStatus report, long nanos) {}

    SoakRankProcess(
            RunDirectories directories,
            int worldSize,
            DefectiveBackend.Kind defect,
            Code code,
            Consumer<TimedReport> inbox)
            throws IOException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(STEADY);
        command.addAll(OUTPUT_FOR_REPORTS_ONLY);
        command.addAll(List.of(code.flags.split(" ")));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), SoakRank.class.getName()));
        command.addAll(List.of(directories.root().toString(), String.valueOf(worldSize), defect.name()));
        log = Files.createTempFile(directories.root(), "rank-", ".log");
        process = new ProcessBuilder(command).redirectError(log.toFile()).start();
        orders = new ObjectOutputStream(process.getOutputStream());
        Thread.ofPlatform().daemon().start(() -> listen(inbox));
    }

    private void listen(Consumer<TimedReport> inbox) {
        try (ObjectInputStream reports = new ObjectInputStream(process.getInputStream())) {
            while (true) {
                inbox.accept(new TimedReport(this, (RankStatus) reports.readObject(), System.nanoTime()));
            }
        } catch (IOException | ClassNotFoundException e) {
            if (!killed) {
                inbox.accept(new TimedReport(
                        this, new RankStatus.CheckFailed("its process ended: " + e), System.nanoTime()));
            }
        }
    }

    void send(RankCommand order) throws IOException {
        orders.writeObject(order);
        orders.flush();
    }

    /** Sends SIGKILL, and returns once the process is gone. */
    void kill() {
        killed = true;
        process.toHandle().destroyForcibly();
        process.onExit().join();
    }

    /** Ends the process, and returns all that it wrote to its error stream. */
    String dismiss() throws IOException, InterruptedException {
        try {
            orders.close();
            process.waitFor(10, TimeUnit.SECONDS);
        } catch (IOException e) {
            // It has ended already, and its log says why.
        } finally {
            kill();
        }
        return Files.readString(log);
    }
}

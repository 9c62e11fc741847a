package dev.muster.testkit.internal;

import static java.nio.file.StandardOpenOption.READ;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.provider.RankContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import org.opentest4j.TestAbortedException;

/**
 * One process of a {@link RankProcesses}: runs the rules that it is asked to until it is told to end, or the test's JVM ends.
 */
public final class RuleServer {
    /** How long a rule that is cut short gets to close its rank. */
    private static final Duration GRACE = Duration.ofSeconds(5);

    private final Path directory;
    private final Rules rules;

    /** Runs the conformance test of a name. */
    @FunctionalInterface
    public interface Rules {
        void run(String rule, WorldLauncher worldLauncher) throws Exception;
    }

    public RuleServer(Path directory, Rules rules) {
        this.directory = directory;
        this.rules = rules;
    }

    /**
     * Joins the launcher's world, which tells this process its number and lasts through all rules, so that a library
     * which starts once in a process stays up. The rules run on a daemon, so one that hangs leaves no orphan.
     */
    public void serve() throws IOException, InterruptedException {
        try (FileChannel lockFile = FileChannel.open(directory.resolve(RankProcesses.LOCK_FILE), READ);
                Rank process = Muster.join()) {
            Thread worker = Thread.ofPlatform()
                    .name("muster-rank-" + process.worldRank())
                    .daemon()
                    .start(() -> serveRequests(process.context()));
            Polling.until(() -> isUnlocked(lockFile));
            worker.interrupt();
            var _ = worker.join(GRACE);
        }
    }

    private static boolean isUnlocked(FileChannel lockFile) {
        try {
            return lockFile.tryLock(0, Long.MAX_VALUE, true) != null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void serveRequests(RankContext process) {
        try {
            for (int number = 0; ; number++) {
                RuleRequest request = new RuleRequest(directory, number);
                Polling.until(() -> request.rule().isPresent());
                if (!runRule(request, process)) {
                    return;
                }
            }
        } catch (InterruptedException _) {
            // The test has told this process to end.
        }
    }

    private boolean runRule(RuleRequest request, RankContext process) {
        try (ProcessWorldLauncher worldLauncher = new ProcessWorldLauncher(process, request)) {
            try {
                rules.run(request.rule().orElseThrow(), worldLauncher);
                request.ended().increment();
            } catch (TestAbortedException e) {
                request.skip(String.valueOf(e.getMessage()));
            } catch (Throwable e) {
                request.fail(process.worldRank(), e);
                return false;
            }
        }
        return true;
    }
}

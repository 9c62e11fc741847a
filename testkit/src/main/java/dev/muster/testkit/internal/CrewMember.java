package dev.muster.testkit.internal;

import static java.nio.file.StandardOpenOption.READ;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.internal.access.Ranks;
import dev.muster.provider.RankContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import org.opentest4j.TestAbortedException;

/**
 * One process of a {@link Crew}: runs the rules that it is ordered to until it is dismissed, or the test's JVM ends.
 */
public final class CrewMember {
    /** How long a rule that is cut short gets to close its rank. */
    private static final Duration GRACE = Duration.ofSeconds(5);

    private final Path directory;
    private final Rules rules;

    /** Runs the conformance test of a name. */
    @FunctionalInterface
    public interface Rules {
        void run(String rule, Venue venue) throws Exception;
    }

    public CrewMember(Path directory, Rules rules) {
        this.directory = directory;
        this.rules = rules;
    }

    /**
     * Joins the launcher's world, which tells this process its number and lasts through all rules, so that a library
     * which starts once in a process stays up. The rules run on a daemon, so one that hangs leaves no orphan.
     */
    public void serve() throws IOException, InterruptedException {
        try (FileChannel leash = FileChannel.open(directory.resolve(Crew.LEASH), READ);
                Rank process = Muster.join()) {
            Thread worker = Thread.ofPlatform()
                    .name("muster-rank-" + process.worldRank())
                    .daemon()
                    .start(() -> obey(Ranks.context(process)));
            Polling.until(() -> isLetGo(leash));
            worker.interrupt();
            var _ = worker.join(GRACE);
        }
    }

    private static boolean isLetGo(FileChannel leash) {
        try {
            return leash.tryLock(0, Long.MAX_VALUE, true) != null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void obey(RankContext process) {
        try {
            for (int number = 0; ; number++) {
                Order order = new Order(directory, number);
                Polling.until(() -> order.rule().isPresent());
                if (!carryOut(order, process)) {
                    return;
                }
            }
        } catch (InterruptedException _) {
            // Dismissed.
        }
    }

    private boolean carryOut(Order order, RankContext process) {
        try (ProcessVenue venue = new ProcessVenue(process, order)) {
            try {
                rules.run(order.rule().orElseThrow(), venue);
                order.ended().increment();
            } catch (TestAbortedException e) {
                order.skip(String.valueOf(e.getMessage()));
            } catch (Throwable e) {
                order.fail(process.worldRank(), e);
                return false;
            }
        }
        return true;
    }
}

package dev.muster.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.Muster;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalJobTest {
    @TempDir
    Path directory;

    /** Prints the sum of the ranks' numbers. */
    static final class Sum {
        private Sum() {}

        public static void main(String[] args) {
            Muster.join().run(rank -> {
                int[] sum = {rank.worldRank()};
                rank.world().allReduce(Buffer.wrap(sum), ReduceOp.SUM);
                IO.println(args[0] + sum[0]);
            });
        }
    }

    private LocalJob.Builder job(int ranks, List<String> command) {
        return LocalJob.of(ranks, command)
                .environment(Map.of("MUSTER_SHM_DIR", directory.toString()))
                .adjust((process, _) -> process.redirectInput(ProcessBuilder.Redirect.PIPE)
                        .redirectOutput(ProcessBuilder.Redirect.PIPE));
    }

    @Test
    void jvmsJoinWithNoOptionsAndLeaveNoFiles() throws Exception {
        try (LocalJob job = job(3, LocalJob.javaCommand(List.of("-Xshare:auto"), Sum.class, List.of("the sum is ")))
                .start()) {
            job.await();

            assertThat(job.process(2).inputReader(UTF_8).readLine()).isEqualTo("the sum is 3");
        }
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void aRankThatFailsEndsTheOthers() {
        try (LocalJob job = job(3, List.of("sh", "-c", "[ $RANK = 1 ] && exit 7; exec sleep 600"))
                .start()) {
            assertThatExceptionOfType(RankExitException.class)
                    .isThrownBy(job::await)
                    .withMessage("rank 1 exited with status 7")
                    .satisfies(exit ->
                            assertThat(List.of(exit.rank(), exit.status())).containsExactly(1, 7));

            assertThat(List.of(job.process(0), job.process(2))).noneMatch(Process::isAlive);
        }
    }

    @Test
    void closingEndsAWait() throws Exception {
        LocalJob job = job(1, List.of("sleep", "600")).start();
        Thread closer = Thread.ofPlatform().start(job::close);

        assertThatExceptionOfType(CancellationException.class).isThrownBy(job::await);
        closer.join();
        assertThat(job.process(0).isAlive()).isFalse();
    }

    @Test
    void aMissingProgramIsRefusedBeforeAnythingStarts() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> job(2, List.of("no-such-engine")).start())
                .withMessage("cannot start 'no-such-engine': it is not on the PATH");
        assertThat(directory).isEmptyDirectory();
    }
}

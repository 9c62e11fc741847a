package dev.muster.cli.internal.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

class LaunchTest {
    @TempDir
    Path memory;

    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    @ParameterizedTest
    @ValueSource(strings = {"--threads", "--timeout=60"})
    void onlyRankZeroIsHeardAndNothingIsLeft(String option) throws Exception {
        assertThat(launch("nothing", option)).isZero();
        assertThat(out).hasToString("sum 3\n100% + é\n");
        assertThat(err).hasToString("note of rank 0\n");
        assertThat(memory).isEmptyDirectory();
    }

    @Test
    void theCauseIsGivenOnceAndItsConsequencesAreNot() {
        assertThatThrownBy(() -> launch("throw")).isInstanceOf(Failure.class).hasMessage("rank 1 gave up");
        assertThat(err.toString()).isEmpty();
    }

    @Test
    void aRankThatDiesWithoutAWordIsNamed() {
        assertThatThrownBy(() -> launch("halt")).hasMessage("rank 1 exited with status 7");
        assertThat(memory).isEmptyDirectory();
    }

    private int launch(String... arguments) throws Exception {
        Sum sum = new Sum(Map.of("MUSTER_SHM_DIR", memory.toString()));
        new CommandLine(sum)
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .parseArgs(arguments);
        return sum.call();
    }

    @Command
    static final class Sum implements Invocation, Callable<Integer> {
        private final Map<String, String> environment;

        @Mixin
        LaunchOptions options;

        @Parameters
        String fault;

        Sum(Map<String, String> environment) {
            this.environment = environment;
        }

        public static void main(String[] arguments) {
            System.exit(new CommandLine(new Sum(System.getenv())).execute(arguments));
        }

        @Override
        public Map<String, String> environment() {
            return environment;
        }

        @Override
        public Integer call() throws InterruptedException {
            return options.launch().run(2, this::sum);
        }

        private void sum(Rank rank, Output output) {
            rank.world().barrier();
            if (rank.worldRank() == 1 && fault.equals("throw")) {
                throw Failure.ofRun("rank 1 gave up");
            }
            if (rank.worldRank() == 1 && fault.equals("halt")) {
                Runtime.getRuntime().halt(7);
            }
            int[] value = {rank.worldRank() + 1};
            Buffer buffer = Buffer.wrap(value);
            rank.world().allReduce(buffer, buffer, ReduceOp.SUM);
            output.progress("not on a terminal");
            output.note("note of rank " + rank.worldRank());
            output.result("sum " + value[0] + "\n100% + é");
        }
    }
}

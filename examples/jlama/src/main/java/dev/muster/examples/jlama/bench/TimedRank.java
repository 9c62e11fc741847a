package dev.muster.examples.jlama.bench;

import com.github.tjake.jlama.util.PhysicalCoreExecutor;
import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.collective.Call;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.Interceptor;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.examples.jlama.JlamaLimits;
import dev.muster.examples.jlama.ShardedLlama;
import dev.muster.mapping.Axis;
import dev.muster.memory.Buffer;
import dev.muster.memory.ReduceOp;
import dev.muster.model.Model;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** One rank of one run of the {@link DecodeBenchmark}. Rank 0 prints the {@link Times}. */
public final class TimedRank {
    private static final int[] PROMPT = {1, 100, 101, 102};

    /** The first tokens, which are timed apart as cold. */
    private static final int COLD_TOKENS = 64;

    /** The tokens before the hot ones. On a busy core, Muster's warm-up and the JIT compiler need most of them. */
    private static final int TOKENS_BEFORE_HOT = 256;

    /**
     * The milliseconds of one token.
     *
     * @param cold the mean of the first tokens after the prompt
     * @param token the mean of the hot ones
     * @param inCalls the part of that that rank 0 spent in Muster's calls
     * @param inMuster the part of that which was no wait: each call's time on the rank that came to it last
     */
    record Times(double cold, double token, double inCalls, double inMuster) {
        static Times parse(String line) {
            double[] numbers = Stream.of(line.split(" ", -1))
                    .mapToDouble(Double::parseDouble)
                    .toArray();
            return new Times(numbers[0], numbers[1], numbers[2], numbers[3]);
        }
    }

    /** Makes the tensor-parallel all-reduces do nothing, which shows the speed of Jlama's arithmetic alone. */
    private static final class NoReductions implements Interceptor {
        @Override
        public String name() {
            return "no reductions";
        }

        @Override
        public Collective wrap(Membership group, Capabilities capabilities, Collective backend) {
            return !group.name().equals(Axis.ATTENTION_TP.key())
                    ? backend
                    : new ForwardingCollective(backend) {
                        @Override
                        public void allReduce(Call call) {}
                    };
        }
    }

    private final List<Long> callNanos = new ArrayList<>();
    private int generated;
    private long coldStart;
    private long coldEnd;
    private long start;

    private TimedRank() {}

    /** Takes the checkpoint, the number of tokens, the number of Jlama's workers, and whether to reduce. */
    public static void main(String[] args) throws IOException {
        Path folder = Path.of(args[0]);
        PhysicalCoreExecutor.overrideThreadCount(Integer.parseInt(args[2]));
        TimedRank timer = new TimedRank();
        JoinOptions.Builder options = JoinOptions.builder().listener((_, _, _, nanos) -> timer.callNanos.add(nanos));
        if (!Boolean.parseBoolean(args[3])) {
            options.provider(new NoReductions());
        }
        Plan plan =
                JlamaLimits.plan(Model.read(folder), options.build().worldSize().orElseThrow(), 1);
        Muster.join(plan, options.build()).run(rank -> timer.decode(rank, folder, Integer.parseInt(args[1])));
    }

    private void decode(Rank rank, Path folder, int tokens) throws IOException {
        Communicator world = rank.world();
        new ShardedLlama(rank, folder).generate(PROMPT, _ -> {
            if (generated == 0) {
                coldStart = System.nanoTime();
            }
            if (generated == COLD_TOKENS) {
                coldEnd = System.nanoTime();
            }
            if (generated++ == TOKENS_BEFORE_HOT) {
                world.barrier();
                callNanos.clear();
                start = System.nanoTime();
            }
            return generated <= TOKENS_BEFORE_HOT + tokens;
        });
        long[] total = {System.nanoTime() - start};
        long[] calls = callNanos.stream().mapToLong(Long::longValue).toArray();
        long inCalls = LongStream.of(calls).sum();

        world.allReduce(Buffer.wrap(total), ReduceOp.MAX);
        world.allReduce(Buffer.wrap(calls), ReduceOp.MIN);
        if (rank.worldRank() == 0) {
            double perToken = 1e6 * tokens;
            IO.println((coldEnd - coldStart) / (1e6 * COLD_TOKENS) + " " + total[0] / perToken + " "
                    + inCalls / perToken + " " + LongStream.of(calls).sum() / perToken);
        }
    }
}

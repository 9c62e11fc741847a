package dev.muster.testkit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A JUnit 5 test that runs once on each rank of a simulated world, all at the same time. A parameter of type {@link
 * dev.muster.Rank} is the rank; the test instance and any other parameters are shared by the ranks' threads. The
 * extension closes the rank.
 *
 * {@snippet :
 * @RankTest(ranks = 4)
 * void everyRankGetsTheSum(Rank rank) {
 *     float[] value = {rank.worldRank()};
 *     rank.world().allReduce(Buffer.wrap(value), ReduceOp.SUM);
 *     assertEquals(6, value[0]);
 * }
 * }
 *
 * <p>The test throws what the first rank to fail threw, and not what its peers suffered as a result. A rank that {@link
 * Faults} killed does not count. Calls have a deadline of a minute, unless {@link #options} give another.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Test
@ExtendWith(RankExtension.class)
@SuppressWarnings("exports") // Only JUnit needs the extension.
public @interface RankTest {
    /**
     * The number of ranks, in a world without a plan and so with the {@linkplain dev.muster.Rank#mapping default
     * mapping}. Either this or {@link #deployment} is given.
     */
    int ranks() default 0;

    /**
     * Deployment files, merged in order. Each is a resource of the test's class, as {@link Class#getResource} finds
     * it, or else a path.
     */
    String[] deployment() default {};

    /**
     * The name of a method of the test's class that takes a {@link dev.muster.JoinOptions.Builder}, and adds a backend,
     * a timeout, settings or {@link Faults} for all ranks.
     */
    String options() default "";

    /**
     * Whether the test fails as soon as nothing but a deadline could move any of its threads again. A test that waits
     * for a timeout on purpose turns this off, unless it stalls a rank with {@link Faults}.
     */
    boolean detectDeadlocks() default true;
}

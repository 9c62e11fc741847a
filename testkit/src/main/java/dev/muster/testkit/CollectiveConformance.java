package dev.muster.testkit;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.JoinOptions;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.CollectiveProvider;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.Availability;
import dev.muster.testkit.internal.CallForm;
import dev.muster.testkit.internal.FailureRules;
import dev.muster.testkit.internal.GroupScenarios;
import dev.muster.testkit.internal.MismatchRules;
import dev.muster.testkit.internal.OrderingRules;
import dev.muster.testkit.internal.TestSequence;
import dev.muster.testkit.internal.TestWorlds;
import dev.muster.testkit.internal.WorldLauncher;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The tests that every backend passes. Extend this class in a JUnit 5 test and supply the provider:
 *
 * {@snippet :
 * class RingConformanceTest extends CollectiveConformance {
 *     protected CollectiveProvider provider() {
 *         return new RingProvider();
 *     }
 * }
 * }
 *
 * <p>Each test names the rule of {@code docs/backends.md} that it checks. Ranks run as threads, or under {@link
 * ProcessConformance} as processes, and results are compared with a sequential reference. Buffers are reached only
 * through their device, so the suite serves any kind of memory. What the provider's {@link Capabilities} do not declare
 * is skipped. So is everything if the provider is not available, unless the system property {@code muster.require.NAME}
 * is {@code true} for its name. Later releases add tests.
 *
 * <p>Cases are drawn from seeds. The system property {@code muster.testkit.seed} gives the first, and {@code
 * muster.testkit.seeds} how many; both are 1 unless set. A failure shows its case and its seed.
 *
 * <p>The methods that a subclass overrides may be called from several threads at once.
 */
public abstract class CollectiveConformance {
    private @Nullable WorldLauncher worldLauncher;

    /** For subclasses. */
    protected CollectiveConformance() {}

    /** Returns the backend under test. All ranks of a world share one result. */
    protected abstract CollectiveProvider provider();

    /**
     * Adds what a rank needs beside the backend, such as settings or a device provider. The rank, the rendezvous and
     * the timeout are the suite's to set.
     */
    protected void configure(JoinOptions.Builder options, int rank) {}

    /**
     * Returns the sizes of a block, in bytes, at which the backend changes its algorithm. Every operation is tried on
     * both sides of each. Without being named, these are tried too, up to {@link #largestBytes}: powers of two, those
     * divided by the group's size or by one less, and those times the group's size.
     */
    protected Set<Long> thresholds(int groupSize) {
        return Set.of();
    }

    /** Returns the size of buffer at which the search for thresholds that were not named ends: 4 MiB by default. */
    protected long largestBytes() {
        return 4 << 20;
    }

    /**
     * Returns the numbers of ranks that a world may have: 1 to 9 by default. Groups may be smaller than their world.
     * The rules about failure need two ranks, and the one about mismatches three; they are skipped with fewer.
     */
    protected Set<Integer> worldSizes() {
        return Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9);
    }

    final Set<Integer> checkedWorldSizes() {
        Set<Integer> sizes = worldSizes();
        if (sizes.isEmpty() || Collections.min(sizes) < 1) {
            throw new IllegalArgumentException("worldSizes() is " + sizes + ", but must hold sizes of 1 or more");
        }
        return sizes;
    }

    @BeforeEach
    final void useThreads(@TempDir Path directory) {
        useLauncher(WorldLauncher.ofThreads(directory));
    }

    final void useLauncher(WorldLauncher worldLauncher) {
        this.worldLauncher = worldLauncher;
    }

    @Test
    @DisplayName("Rule 1: all-reduce")
    final void rule1AllReduce() {
        assumeReductions();
        cover(CallForm.ALL_REDUCE);
    }

    @Test
    @DisplayName("Rule 2: reduce")
    final void rule2Reduce() {
        assumeReductions();
        cover(CallForm.REDUCE);
    }

    @Test
    @DisplayName("Rule 3: broadcast")
    final void rule3Broadcast() {
        cover(CallForm.BROADCAST);
    }

    @Test
    @DisplayName("Rule 4: all-gather, even and uneven")
    final void rule4AllGather() {
        cover(CallForm.ALL_GATHER, CallForm.UNEVEN_ALL_GATHER);
    }

    @Test
    @DisplayName("Rule 5: reduce-scatter, even and uneven")
    final void rule5ReduceScatter() {
        assumeReductions();
        cover(CallForm.REDUCE_SCATTER, CallForm.UNEVEN_REDUCE_SCATTER);
    }

    @Test
    @DisplayName("Rule 6: all-to-all, even and uneven")
    final void rule6AllToAll() {
        cover(CallForm.ALL_TO_ALL, CallForm.UNEVEN_ALL_TO_ALL);
    }

    @Test
    @DisplayName("Rule 7: gather and scatter")
    final void rule7GatherAndScatter() {
        cover(CallForm.GATHER, CallForm.SCATTER);
    }

    @Test
    @DisplayName("Rule 8: sends meet receives in order")
    final void rule8SendAndReceive() {
        cover(CallForm.SEND_AND_RECEIVE);
    }

    @Test
    @DisplayName("Rule 9: the transfers of a batch progress together")
    final void rule9Batch() {
        cover(CallForm.BATCH);
    }

    @Test
    @DisplayName("Rule 10: no member leaves a barrier before all have arrived")
    final void rule10Barrier() {
        new OrderingRules(worlds()).barrier();
    }

    @Test
    @DisplayName("Rule 11: messages of any length arrive")
    final void rule11Messages() {
        assumeMessages();
        new OrderingRules(worlds()).messages();
    }

    @Test
    @DisplayName("Rule 11: a message has no deadline")
    final void rule11LateMessage() {
        assumeMessages();
        new OrderingRules(worlds()).lateMessage();
    }

    @Test
    @DisplayName("Rule 12: zero counts are ordinary")
    final void rule12EmptyBlocks() {
        worlds().run("empty", TestSequence.emptyBlocks(), GroupScenarios::shuffled);
    }

    @Test
    @DisplayName("Rule 12: every count works, on both sides of every threshold")
    final void rule12Thresholds() {
        worlds().runInTwoWorlds("sweep", TestSequence.sweep(largestBytes(), this::thresholds));
    }

    @Test
    @DisplayName("Rule 13: calls work in place")
    final void rule13InPlace() {
        worlds().run("in place", TestSequence.inPlace(), GroupScenarios::shuffled);
    }

    @Test
    @DisplayName("Rule 14: each buffer may be any sort of memory")
    final void rule14MixedMemory() {
        worlds().run("memory", TestSequence.mixedMemory(), GroupScenarios::shuffled);
    }

    @Test
    @DisplayName("Rule 14: registering a buffer changes no result")
    final void rule14RegisteredMemory() {
        worlds().run("registered", TestSequence.alternating(), GroupScenarios::registered);
    }

    @Test
    @DisplayName("Rule 15: calls do not mix, however far one member lags")
    final void rule15SlowMember() {
        worlds().run("slow", TestSequence.alternating(), GroupScenarios::world);
    }

    @Test
    @DisplayName("Rule 16: calls run in the order issued, whatever their streams")
    final void rule16Streams() {
        new OrderingRules(worlds()).streams();
    }

    @Test
    @DisplayName("Rule 17: groups of the same ranks are independent")
    final void rule17IndependentGroups() {
        assumeFalse(
                provider().capabilities().limits().contains(Capabilities.Limit.ORDERED_GROUPS),
                "the limit ORDERED_GROUPS is declared");
        worlds().run("twins", TestSequence.alternating(), GroupScenarios::concurrentGroups);
    }

    @Test
    @DisplayName("Rule 18: a call that cannot complete throws at its deadline")
    final void rule18Timeout() {
        assumeWaitsCanBeEnded();
        new FailureRules(worlds()).timeout();
    }

    @Test
    @DisplayName("Rule 19: after a throw, the buffers are the caller's alone")
    final void rule19AbandonedCall() {
        assumeWaitsCanBeEnded();
        new FailureRules(worlds()).abandonedCall();
    }

    @Test
    @DisplayName("Rule 20: an abort ends a wait")
    final void rule20Abort() {
        assumeWaitsCanBeEnded();
        new FailureRules(worlds()).abort();
    }

    @Test
    @DisplayName("Rule 20: an interrupt ends a wait")
    final void rule20Interrupt() {
        assumeWaitsCanBeEnded();
        new FailureRules(worlds()).interrupt();
    }

    @Test
    @DisplayName("Rule 21: closing neither waits for peers nor disturbs them")
    final void rule21Close() {
        new FailureRules(worlds()).close();
    }

    @Test
    @DisplayName("Rule 22: RANK_ORDER fixes the bits of a sum")
    final void rule22RankOrder() {
        assumeDeclared(Property.RANK_ORDER);
        assumeSums(DataType.FP32, DataType.FP64);
        worlds().run("rank order", TestSequence.cancelling(), GroupScenarios::world, GroupScenarios::shuffled);
    }

    @Test
    @DisplayName("Rule 23: FP32_ACCUMULATION rounds once")
    final void rule23Fp32Accumulation() {
        assumeDeclared(Property.FP32_ACCUMULATION);
        assumeSums(DataType.FP16, DataType.BF16);
        worlds().run("accumulation", TestSequence.absorbing(), GroupScenarios::world);
    }

    @Test
    @DisplayName("Rule 24: MISMATCH_DETECTION makes every member throw")
    final void rule24Mismatch() {
        TestWorlds worlds = worlds();
        assumeTrue(
                worlds.groupsDeclare(Property.MISMATCH_DETECTION),
                "MISMATCH_DETECTION is not declared, and calls are not checked");
        new MismatchRules(worlds).check();
    }

    @Test
    @DisplayName("Rule 25: DEATH_DETECTION reports an abort or a close at once")
    final void rule25Departure() {
        assumeDeclared(Property.DEATH_DETECTION);
        new FailureRules(worlds()).departure();
    }

    @Test
    @DisplayName("Rule 25: DEATH_DETECTION lets the root end its messages by closing")
    final void rule25EndOfMessages() {
        assumeDeclared(Property.DEATH_DETECTION);
        assumeMessages();
        new FailureRules(worlds()).endOfMessages();
    }

    private void cover(CallForm... forms) {
        worlds().run(forms[0].name(), TestSequence.covering(forms), GroupScenarios::world, GroupScenarios::shuffled);
    }

    final TestWorlds worlds() {
        CollectiveProvider provider = provider();
        assumeAvailable(provider);
        return new TestWorlds(requireNonNull(worldLauncher), checkedWorldSizes(), provider, this::options);
    }

    private void assumeAvailable(CollectiveProvider provider) {
        Availability availability = provider.probe(options(0).build().settings());
        String state = provider.name() + " is " + availability;
        assertTrue(availability.isAvailable() || !Boolean.getBoolean("muster.require." + provider.name()), state);
        assumeTrue(availability.isAvailable(), state);
    }

    private JoinOptions.Builder options(int rank) {
        JoinOptions.Builder options = baseOptions();
        configure(options, rank);
        return options;
    }

    JoinOptions.Builder baseOptions() {
        return JoinOptions.builder();
    }

    final void assumeDeclared(Property property) {
        assumeTrue(provider().capabilities().properties().contains(property), property + " is not declared");
    }

    /** The tests of these rules wait in a group's first call, which is where such a backend blocks. */
    private void assumeWaitsCanBeEnded() {
        assumeFalse(
                provider().capabilities().limits().contains(Capabilities.Limit.BLOCKING_CALLS),
                "the limit BLOCKING_CALLS is declared");
    }

    private void assumeReductions() {
        assumeFalse(provider().capabilities().reductions().isEmpty(), "no reduction is declared");
    }

    private void assumeSums(DataType first, DataType second) {
        Capabilities declared = provider().capabilities();
        assumeTrue(
                declared.reductions().contains(ReduceOp.SUM)
                        && Stream.of(first, second).anyMatch(declared.types()::contains),
                "sums of neither " + first + " nor " + second + " are declared");
    }

    private void assumeMessages() {
        assumeTrue(provider().kind() == MemoryKind.HOST, "messages travel in host memory");
        assumeTrue(provider().capabilities().types().contains(DataType.UINT8), "messages need uint8");
    }
}

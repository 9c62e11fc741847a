package dev.muster.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.util.ArrayList;
import java.util.List;

/** Calls in which one of three members differs from the others in a single respect. */
public final class MismatchRules {
    private static final List<Integer> MEMBERS = List.of(2, 0, 1);
    private static final long CAPACITY = 1000;

    private final TestWorlds worlds;
    private final List<DataType> types;
    private final List<ReduceOp> reductions;

    /** A call that the odd member makes in one way and the others in another. */
    @FunctionalInterface
    private interface MismatchedCall {
        void call(Communicator group, Buffer from, Buffer to, boolean odd);
    }

    /** A disagreement, and the words that show both of its sides in the message. */
    private record Case(String name, List<String> words, MismatchedCall mismatch) {}

    public MismatchRules(TestWorlds worlds) {
        this.worlds = worlds;
        types = List.copyOf(worlds.declared().types());
        reductions = List.copyOf(worlds.declared().reductions());
    }

    /** Tries each disagreement with each member as the odd one. */
    public void check() {
        List<Case> cases = cases();
        worlds.sizes().assumeAtLeast(MEMBERS.size());
        worlds.runOn(MEMBERS, rank -> {
            for (int odd = 0; odd < MEMBERS.size(); odd++) {
                for (Case each : cases) {
                    check(rank, each, odd);
                }
            }
        });
    }

    private void check(Rank rank, Case each, int odd) {
        try (Communicator group = rank.group(each.name() + " of " + odd, MEMBERS, worlds.kind());
                Buffer from = rank.allocate(worlds.kind(), types.getFirst(), CAPACITY * Long.BYTES);
                Buffer to = rank.allocate(worlds.kind(), types.getFirst(), CAPACITY * Long.BYTES)) {
            CommunicationException failure = FailureRules.fails(
                    Reason.MISMATCH, () -> each.mismatch().call(group, from, to, group.rank() == odd));
            each.words().forEach(word -> assertThat(failure).hasMessageContaining(word));
            assertThat(failure.ranks()).as("the world ranks blamed").contains(MEMBERS.get(odd));
        } catch (AssertionError e) {
            throw new AssertionError("member " + odd + " differs in its " + each.name() + ": " + e.getMessage(), e);
        }
    }

    private List<Case> cases() {
        List<String> counts = List.of("100", "200");
        List<Case> cases = new ArrayList<>(List.of(
                new Case("count", counts, (group, from, to, odd) -> group.allGather(from, 0, to, 0, odd ? 200 : 100)),
                new Case(
                        "zero count",
                        List.of(),
                        (group, from, to, odd) -> group.allGather(from, 0, to, 0, odd ? 0 : 9)),
                new Case("root", List.of(), (group, from, to, odd) -> group.broadcast(from, 0, to, 0, 9, odd ? 1 : 2)),
                new Case("operation", List.of("all-gather", "all-to-all"), MismatchRules::otherOperation),
                new Case("split", List.of(), MismatchRules::otherSplit),
                new Case("expected count", counts, MismatchRules::otherExpectation),
                new Case("received count", counts, MismatchRules::otherReceive)));
        if (types.size() > 1) {
            cases.add(new Case("type", words(types), (group, from, to, odd) -> {
                DataType type = types.get(odd ? 1 : 0);
                group.allGather(from.viewAs(type), 0, to.viewAs(type), 0, 9);
            }));
        }
        if (reductions.size() > 1) {
            cases.add(new Case(
                    "reduction",
                    words(reductions),
                    (group, from, to, odd) -> group.allReduce(from, to, reductions.get(odd ? 1 : 0))));
        }
        return cases;
    }

    private static List<String> words(List<?> choices) {
        return choices.stream().limit(2).map(Object::toString).toList();
    }

    private static void otherOperation(Communicator group, Buffer from, Buffer to, boolean odd) {
        if (odd) {
            group.allToAll(from, 0, to, 0, 9);
        } else {
            group.allGather(from, 0, to, 0, 9);
        }
    }

    private static void otherSplit(Communicator group, Buffer from, Buffer to, boolean odd) {
        group.allGather(from, to, odd ? new long[] {1, 2, 3} : new long[] {3, 2, 1});
    }

    private static void otherExpectation(Communicator group, Buffer from, Buffer to, boolean odd) {
        long[] sent = {100, 100, 100};
        long[] expected = sent.clone();
        expected[(group.rank() + 1) % expected.length] = odd ? 200 : 100;
        group.allToAll(from, to, sent, expected);
    }

    /** Only the receiver can see this one, so the others learn of it in their next call at the latest. */
    private static void otherReceive(Communicator group, Buffer from, Buffer to, boolean odd) {
        int next = (group.rank() + 1) % group.size();
        int previous = (group.rank() + group.size() - 1) % group.size();
        group.exchange(new Batch().send(from, 0, 100, next).receive(to, 0, odd ? 200 : 100, previous));
        if (!odd) {
            group.barrier();
        }
    }
}

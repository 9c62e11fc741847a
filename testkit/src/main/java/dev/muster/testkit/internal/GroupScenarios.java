package dev.muster.testkit.internal;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.memory.MemoryKind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;

/** The ways in which the ranks of a world run a sequence of calls. All ranks call the same one, with the same seed. */
public final class GroupScenarios {
    private GroupScenarios() {}

    /** Runs a sequence of calls in the group of all ranks. */
    public static void world(Rank rank, MemoryKind kind, TestSequence sequence, long seed) {
        run(rank, rank.world(kind), sequence, seed);
    }

    /** Runs a sequence of calls in two groups at once, which share the ranks out between them in shuffled order. */
    public static void shuffled(Rank rank, MemoryKind kind, TestSequence sequence, long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<Integer> ranks =
                new ArrayList<>(IntStream.range(0, rank.worldSize()).boxed().toList());
        Collections.shuffle(ranks, random);
        int cut = random.nextInt(Math.ceilDiv(ranks.size(), 2));
        List<Integer> members =
                ranks.indexOf(rank.worldRank()) < cut ? ranks.subList(0, cut) : ranks.subList(cut, ranks.size());
        try (Communicator group = rank.group("shuffled", members, kind)) {
            run(rank, group, sequence, Seeds.derive(seed, members.getFirst()));
        }
    }

    /** Runs a sequence of calls in the group of all ranks, with registered buffers. */
    public static void registered(Rank rank, MemoryKind kind, TestSequence sequence, long seed) {
        try (TestCaseRunner member = new TestCaseRunner(rank, rank.world(kind))) {
            member.register();
            member.run(sequence, seed);
        }
    }

    /** Plays different test cases in two groups of the same ranks, on two threads. */
    public static void concurrentGroups(Rank rank, MemoryKind kind, TestSequence sequence, long seed)
            throws InterruptedException, ExecutionException {
        Communicator first = rank.world(kind);
        Communicator second = rank.group("twin", first.members(), kind);
        FutureTask<Boolean> other = new FutureTask<>(() -> {
            try (second) {
                run(rank, second, sequence, Seeds.derive(seed, 1));
                return true;
            }
        });
        Thread.ofPlatform().name("muster-twin-" + rank.worldRank()).daemon().start(other);
        run(rank, first, sequence, seed);
        other.get();
    }

    /** Runs a sequence of calls in a group that the caller has formed. */
    public static void run(Rank rank, Communicator group, TestSequence sequence, long seed) {
        try (TestCaseRunner member = new TestCaseRunner(rank, group)) {
            member.run(sequence, seed);
        }
    }
}

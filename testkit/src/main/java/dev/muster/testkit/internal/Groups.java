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

/** The ways in which the ranks of a world play a script. All ranks call the same one, with the same seed. */
public final class Groups {
    private Groups() {}

    /** Plays in the group of all ranks. */
    public static void world(Rank rank, MemoryKind kind, Script script, long seed) {
        play(rank, rank.world(kind), script, seed);
    }

    /** Plays in two groups at once, which share the ranks out between them in shuffled order. */
    public static void shuffled(Rank rank, MemoryKind kind, Script script, long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<Integer> ranks =
                new ArrayList<>(IntStream.range(0, rank.worldSize()).boxed().toList());
        Collections.shuffle(ranks, random);
        int cut = random.nextInt(Math.ceilDiv(ranks.size(), 2));
        List<Integer> members =
                ranks.indexOf(rank.worldRank()) < cut ? ranks.subList(0, cut) : ranks.subList(cut, ranks.size());
        try (Communicator group = rank.group("shuffled", members, kind)) {
            play(rank, group, script, Seeds.derive(seed, members.getFirst()));
        }
    }

    /** Plays in the group of all ranks, with registered buffers. */
    public static void registered(Rank rank, MemoryKind kind, Script script, long seed) {
        try (Member member = new Member(rank, rank.world(kind))) {
            member.register();
            member.play(script, seed);
        }
    }

    /** Plays different trials in two groups of the same ranks, on two threads. */
    public static void twins(Rank rank, MemoryKind kind, Script script, long seed)
            throws InterruptedException, ExecutionException {
        Communicator first = rank.world(kind);
        Communicator second = rank.group("twin", first.members(), kind);
        FutureTask<Boolean> other = new FutureTask<>(() -> {
            try (second) {
                play(rank, second, script, Seeds.derive(seed, 1));
                return true;
            }
        });
        Thread.ofPlatform().name("muster-twin-" + rank.worldRank()).daemon().start(other);
        play(rank, first, script, seed);
        other.get();
    }

    /** Plays in a group that the caller has formed. */
    public static void play(Rank rank, Communicator group, Script script, long seed) {
        try (Member member = new Member(rank, group)) {
            member.play(script, seed);
        }
    }
}

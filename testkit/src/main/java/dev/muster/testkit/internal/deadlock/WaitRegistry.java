package dev.muster.testkit.internal.deadlock;

import dev.muster.collective.Interceptor.Membership;
import dev.muster.memory.MemoryKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** The groups of one simulation, and the threads that are in them. Safe for concurrent use. */
final class WaitRegistry {
    private final Map<Group, Map<Integer, Integer>> attempts = new HashMap<>();
    private final Map<Attempt, GroupProgress> progress = new HashMap<>();
    private final Map<Long, PendingWait> waits = new HashMap<>();
    private long entries;

    private record Group(String name, List<Integer> members, MemoryKind kind) {
        Group(Membership group) {
            this(group.name(), group.members(), group.kind());
        }
    }

    /** A group may be formed again and again; the members' nth attempts meet each other. */
    private record Attempt(Group group, int number) {}

    /** Starts a member's next attempt at a group, and returns its progress. */
    synchronized GroupProgress attempt(Membership member) {
        attempts.computeIfAbsent(new Group(member), _ -> new HashMap<>())
                .merge(member.owner().worldRank(), 1, Integer::sum);
        return latest(member);
    }

    /** Returns the progress of a member's latest attempt. */
    synchronized GroupProgress latest(Membership member) {
        Group group = new Group(member);
        int number = attempts.getOrDefault(group, Map.of())
                .getOrDefault(member.owner().worldRank(), 0);
        return progress.computeIfAbsent(new Attempt(group, number), _ -> new GroupProgress(member.members()));
    }

    /** Lists the calling thread as waiting while it does some work. */
    <T> T during(PendingWait wait, Supplier<T> work) {
        long thread = Thread.currentThread().threadId();
        synchronized (this) {
            waits.put(thread, wait);
            entries++;
        }
        try {
            return work.get();
        } finally {
            synchronized (this) {
                waits.remove(thread);
                entries++;
            }
        }
    }

    /** Returns a number that changes whenever a wait starts or ends. */
    synchronized long version() {
        return entries;
    }

    /** Returns the present waits, by the id of their thread. */
    synchronized Map<Long, PendingWait> waits() {
        return Map.copyOf(waits);
    }
}

package dev.muster.testkit.internal.deadlock;

import dev.muster.collective.Batch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * How far each member of one group has come. From this alone follows whom a call still lacks, whatever the backend: a
 * collective lacks those who have entered fewer, and a transfer the peer that has not posted its counterpart.
 *
 * <p>Members are given as group ranks, and returned as world ranks. Safe for concurrent use.
 */
final class GroupProgress {
    private final List<Integer> members;
    private final long[] collectives;
    private final Map<Channel, Long> posted = new HashMap<>();
    private final Set<Integer> closed = new HashSet<>();
    private final Set<Integer> failed = new HashSet<>();

    /** A member's sends to a peer, or its receives from it. */
    private record Channel(int member, int peer, boolean sends) {
        Channel counterpart() {
            return new Channel(/* member= */ peer, /* peer= */ member, !sends);
        }
    }

    GroupProgress(List<Integer> members) {
        this.members = members;
        collectives = new long[members.size()];
    }

    /** Notes that a member enters its next collective, and returns a live view of those who have yet to. */
    synchronized Supplier<List<Integer>> enterCollective(int member) {
        long number = ++collectives[member];
        return () -> behind(number);
    }

    private synchronized List<Integer> behind(long number) {
        return IntStream.range(0, members.size())
                .filter(member -> collectives[member] < number)
                .mapToObj(members::get)
                .toList();
    }

    /** Notes a member's transfers, and returns a live view of the peers that have yet to match one. */
    synchronized Supplier<List<Integer>> enterExchange(int member, Batch batch) {
        List<Channel> channels = new ArrayList<>();
        for (int i = 0; i < batch.size(); i++) {
            channels.add(new Channel(member, batch.get(i).peer(), batch.get(i).isSend()));
            posted.merge(channels.getLast(), 1L, Long::sum);
        }
        return () -> unmatched(channels);
    }

    private synchronized List<Integer> unmatched(List<Channel> channels) {
        return channels.stream()
                .filter(channel -> posted.getOrDefault(channel.counterpart(), 0L) < posted.getOrDefault(channel, 0L))
                .map(channel -> members.get(channel.peer()))
                .distinct()
                .sorted()
                .toList();
    }

    synchronized void close(int member) {
        closed.add(members.get(member));
    }

    synchronized void fail(int member) {
        failed.add(members.get(member));
    }

    synchronized boolean hasFailed(int member) {
        return failed.contains(members.get(member));
    }

    /** Returns whether a member has failed, or one of those who are lacking has closed. */
    synchronized boolean isBrokenFor(List<Integer> missing) {
        return !failed.isEmpty() || missing.stream().anyMatch(closed::contains);
    }
}

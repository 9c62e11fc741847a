package dev.muster.cpu.internal.tcp;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds whom to blame when a label is not the expected one. */
final class Mismatches {
    private Mismatches() {}

    /**
     * Returns the failure to throw, if there is one yet. Where members announced different calls, all are heard before
     * those outside the largest party are blamed; unless {@code now}, when the silent ones count for nothing.
     *
     * @param announcement the label of this member's collective call, or null if the batch does not announce one
     */
    static @Nullable CommunicationException find(
            int self, List<Link> links, @Nullable String announcement, boolean now) {
        Link surprising = null;
        for (Link link : links) {
            if (link.inbox.surprise() != null) {
                if (announcement != null && announcement.equals(link.inbox.expected())) {
                    boolean allHeard = links.stream().noneMatch(other -> other.inbox.awaits(announcement));
                    return allHeard || now ? ofCalls(self, links, announcement) : null;
                }
                surprising = link;
            }
        }
        return surprising == null
                ? null
                : new CommunicationException(
                        Reason.MISMATCH,
                        List.of(self, surprising.worldRank),
                        "rank " + self + " expected " + surprising.inbox.expected() + " from rank "
                                + surprising.worldRank + ", which sent " + surprising.inbox.surprise());
    }

    private static CommunicationException ofCalls(int self, List<Link> links, String own) {
        Map<String, List<Integer>> parties = new LinkedHashMap<>();
        parties.put(own, new ArrayList<>(List.of(self)));
        for (Link link : links) {
            if (!link.inbox.awaits(own)) {
                String call = own.equals(link.inbox.expected())
                        ? Objects.requireNonNullElse(link.inbox.surprise(), own)
                        : own;
                parties.computeIfAbsent(call, _ -> new ArrayList<>()).add(link.worldRank);
            }
        }
        List<List<Integer>> bySize = parties.values().stream()
                .sorted(Comparator.comparingInt(party -> -party.size()))
                .toList();
        boolean tied = bySize.get(0).size() == bySize.get(1).size();
        return new CommunicationException(
                Reason.MISMATCH,
                bySize.stream().skip(tied ? 0 : 1).flatMap(List::stream).toList(),
                parties.entrySet().stream()
                        .map(party -> "rank " + party.getValue().getFirst() + " has " + party.getKey())
                        .collect(Collectors.joining(", but ", "the members' calls differ: ", "")));
    }
}

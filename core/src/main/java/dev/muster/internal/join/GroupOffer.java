package dev.muster.internal.join;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.internal.backend.BackendTraits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a member tells the others when a group forms, and also what they all turn out to have in common.
 *
 * @param id from the first member alone: a name under which the backends meet, which is never used again
 * @param checked whether the member wants calls compared
 * @param hostId see {@link BackendTraits#hostId}; empty if the member shares no memory
 * @param requestedBackend the backend that the member asks for, or nothing
 * @param requestedAlgorithms the algorithms that it asks for
 * @param algorithms those that it has and that need no asking
 */
record GroupOffer(
        String id,
        boolean checked,
        String hostId,
        String requestedBackend,
        List<String> requestedAlgorithms,
        List<String> algorithms,
        List<String> backends) {
    private static final int FIXED_LINES = 6;

    byte[] encode() {
        Stream<String> fixed = Stream.of(
                id,
                String.valueOf(checked),
                hostId,
                requestedBackend,
                String.join(",", requestedAlgorithms),
                String.join(",", algorithms));
        return StoreEncoding.lines(Stream.concat(fixed, backends.stream()).toList());
    }

    /** Decodes the members' offers. Neighbours mostly offer the same, and then share one instance. */
    static List<GroupOffer> decodeAll(List<byte[]> values) {
        List<GroupOffer> offers = new ArrayList<>();
        byte[] previous = {};
        for (byte[] value : values) {
            offers.add(Arrays.equals(value, previous) ? offers.getLast() : decode(value));
            previous = value;
        }
        return offers;
    }

    private static GroupOffer decode(byte[] value) {
        List<String> lines = StoreEncoding.lines(value);
        return new GroupOffer(
                lines.getFirst(),
                Boolean.parseBoolean(lines.get(1)),
                lines.get(2),
                lines.get(3),
                names(lines.get(4)),
                names(lines.get(5)),
                lines.subList(FIXED_LINES, lines.size()));
    }

    /** Splits a list of names at its commas. */
    static List<String> names(String text) {
        return Arrays.stream(text.split(",", -1))
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .toList();
    }

    /** Returns what the members can do together, or throws if they ask for different things. */
    static GroupOffer common(List<GroupOffer> offers, List<Integer> members, String activity) {
        GroupOffer first = offers.getFirst();
        List<String> backends = new ArrayList<>(first.backends());
        List<String> algorithms = new ArrayList<>(first.algorithms());
        boolean checked = first.checked();
        for (int i = 1; i < offers.size(); i++) {
            GroupOffer offer = offers.get(i);
            if (offer.equals(offers.get(i - 1))) {
                continue;
            }
            if (!offer.request().equals(first.request())) {
                throw new CommunicationException(
                        Reason.MISMATCH,
                        List.of(members.get(i)),
                        "cannot " + activity + ": rank " + members.getFirst() + " asks for " + first.request()
                                + ", but rank " + members.get(i) + " asks for " + offer.request());
            }
            backends.retainAll(offer.backends());
            algorithms.retainAll(offer.algorithms());
            checked |= offer.checked();
        }
        return new GroupOffer(
                first.id(), checked, "", first.requestedBackend(), first.requestedAlgorithms(), algorithms, backends);
    }

    private String request() {
        return (requestedBackend.isEmpty() ? "any backend" : "'" + requestedBackend + "'")
                + (requestedAlgorithms.isEmpty() ? "" : " with the algorithms " + requestedAlgorithms);
    }
}

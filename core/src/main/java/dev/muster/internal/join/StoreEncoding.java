package dev.muster.internal.join;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.provider.MusterException;
import dev.muster.provider.UnavailableException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** How keys, values and failures are written to the rendezvous: as lines of text. */
final class StoreEncoding {
    private static final String UNAVAILABLE = "UNAVAILABLE";
    private static final int MOST_RANKS_SHOWN = 16;

    private StoreEncoding() {}

    static byte[] lines(List<String> lines) {
        return String.join("\n", lines).getBytes(UTF_8);
    }

    static List<String> lines(byte[] value) {
        return List.of(new String(value, UTF_8).split("\n", -1));
    }

    /** Turns any text into a name that is legal in a key. */
    static String keyFor(String text) {
        return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
    }

    /** Writes a failure as its kind, the ranks at fault and its message. */
    static List<String> encode(MusterException failure) {
        String message = String.valueOf(failure.getMessage());
        return failure instanceof CommunicationException typed
                ? List.of(typed.reason().name(), join(typed.ranks().stream(), " "), message)
                : List.of(UNAVAILABLE, "", message);
    }

    static MusterException decode(List<String> lines) {
        String message = String.join("\n", lines.subList(2, lines.size()));
        if (lines.getFirst().equals(UNAVAILABLE)) {
            return new UnavailableException(message);
        }
        List<Integer> ranks = Arrays.stream(lines.get(1).split(" "))
                .filter(word -> !word.isEmpty())
                .map(Integer::valueOf)
                .toList();
        return new CommunicationException(Reason.valueOf(lines.getFirst()), ranks, message);
    }

    /** Names ranks in a message: "rank 3", "ranks 1, 2". */
    static String ranks(Collection<Integer> ranks) {
        int hidden = ranks.size() - MOST_RANKS_SHOWN;
        return (ranks.size() == 1 ? "rank " : "ranks ")
                + join(ranks.stream().limit(MOST_RANKS_SHOWN), ", ")
                + (hidden > 0 ? " and " + hidden + " more" : "");
    }

    private static String join(Stream<Integer> ranks, String separator) {
        return ranks.map(String::valueOf).collect(joining(separator));
    }
}

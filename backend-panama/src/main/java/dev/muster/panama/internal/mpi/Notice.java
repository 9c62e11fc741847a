package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a member tells a peer of itself, beside the data. It may overtake data, so it says how much there was.
 *
 * @param sent the chunks that the peer can count on getting from the member
 * @param received the chunks of the peer's that the member has taken
 * @param reason with {@code ranks} and {@code message}, what the peer throws if it needs more than that
 */
record Notice(Kind kind, int member, long sent, long received, Reason reason, List<Integer> ranks, String message) {
    /** A member sends each kind at most once, in this order. */
    enum Kind {
        OPENED,
        FAILED,
        CLOSED
    }

    static Notice opened(int member) {
        return new Notice(Kind.OPENED, member, Long.MAX_VALUE, Long.MAX_VALUE, Reason.BACKEND, List.of(), "");
    }

    static Notice of(Kind kind, int member, long sent, long received, CommunicationException cause) {
        return new Notice(
                kind, member, sent, received, cause.reason(), cause.ranks(), String.valueOf(cause.getMessage()));
    }

    CommunicationException toException() {
        return new CommunicationException(reason, ranks, message);
    }

    byte[] encode() {
        Fields fields = new Fields().add(kind.name()).add(member).add(sent).add(received);
        fields.add(reason.name()).add(ranks.size());
        ranks.forEach(fields::add);
        return fields.add(message).toBytes();
    }

    static Notice decode(ByteBuffer letter) {
        return new Notice(
                Kind.valueOf(Fields.readText(letter)),
                Fields.readInt(letter),
                letter.getLong(),
                letter.getLong(),
                Reason.valueOf(Fields.readText(letter)),
                Stream.generate(() -> Fields.readInt(letter))
                        .limit(letter.getLong())
                        .toList(),
                Fields.readText(letter));
    }
}

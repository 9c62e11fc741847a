package dev.muster.panama.internal.mpi;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * A message in which a member tells a peer that it has opened, failed or closed. It may overtake data, so it says how
 * much there was.
 *
 * @param sent the chunks that the peer can count on getting from the member
 * @param received the chunks of the peer's that the member has taken
 * @param reason with {@code ranks} and {@code message}, what the peer throws if it needs more than that
 */
record ControlMessage(
        Kind kind, int member, long sent, long received, Reason reason, List<Integer> ranks, String message) {
    /** A member sends each kind at most once, in this order. */
    enum Kind {
        OPENED,
        FAILED,
        CLOSED
    }

    static ControlMessage opened(int member) {
        return new ControlMessage(Kind.OPENED, member, Long.MAX_VALUE, Long.MAX_VALUE, Reason.BACKEND, List.of(), "");
    }

    static ControlMessage of(Kind kind, int member, long sent, long received, CommunicationException cause) {
        return new ControlMessage(
                kind, member, sent, received, cause.reason(), cause.ranks(), String.valueOf(cause.getMessage()));
    }

    CommunicationException toException() {
        return new CommunicationException(reason, ranks, message);
    }

    byte[] encode() {
        MessageEncoder fields =
                new MessageEncoder().add(kind.name()).add(member).add(sent).add(received);
        fields.add(reason.name()).add(ranks.size());
        ranks.forEach(fields::add);
        return fields.add(message).toBytes();
    }

    static ControlMessage decode(ByteBuffer message) {
        return new ControlMessage(
                Kind.valueOf(MessageEncoder.readText(message)),
                MessageEncoder.readInt(message),
                message.getLong(),
                message.getLong(),
                Reason.valueOf(MessageEncoder.readText(message)),
                Stream.generate(() -> MessageEncoder.readInt(message))
                        .limit(message.getLong())
                        .toList(),
                MessageEncoder.readText(message));
    }
}

package dev.muster.internal.call;

import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.Operation;
import dev.muster.internal.call.Dispatcher.Permit;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * Broadcasts bytes whose length only the root knows. An envelope of fixed size carries the length and the first bytes,
 * so a short message takes one broadcast and a longer one two.
 */
public final class MessageBroadcast {
    private static final int ENVELOPE_BYTES = 252;
    private static final int ENCLOSED_BYTES = ENVELOPE_BYTES - Integer.BYTES;

    private final Dispatcher dispatcher;
    private final ArgumentChecks checks;
    private final ByteBuffer envelope = ByteBuffer.allocate(ENVELOPE_BYTES);
    private final Buffer envelopeBuffer = Buffer.wrap(envelope, DataType.UINT8);

    public MessageBroadcast(Dispatcher dispatcher) {
        this.dispatcher = dispatcher;
        checks = new ArgumentChecks(dispatcher.group());
    }

    public void send(byte[] message) {
        checkOnHost();
        int root = dispatcher.group().rank();
        try (Permit turn = dispatcher.enter()) {
            envelope.putInt(0, message.length).put(Integer.BYTES, message, 0, enclosed(message));
            broadcast(turn, envelopeBuffer, 0, root, message.length);
            try {
                broadcastRest(turn, message, root);
            } catch (RuntimeException | Error e) {
                dispatcher.fail(e);
                throw e;
            }
        }
    }

    public Optional<byte[]> receive(int root) {
        checkOnHost();
        GroupInfo group = dispatcher.group();
        checks.checkMember("root", root);
        if (root == group.rank()) {
            throw new IllegalArgumentException("rank " + root + " is the root, which calls broadcastMessage");
        }
        try (Permit turn = dispatcher.enter()) {
            try {
                broadcast(turn, envelopeBuffer, 0, root, 0);
            } catch (CommunicationException e) {
                if (e.reason() == Reason.PEER_CLOSED
                        && e.ranks().contains(group.members().get(root))) {
                    return Optional.empty();
                }
                throw e;
            } catch (Error e) {
                dispatcher.fail(e);
                throw e;
            }
            return Optional.of(receiveRest(turn, root));
        }
    }

    /** The root is waiting without a deadline, so it has to hear of anything that goes wrong, such as too little heap. */
    private byte[] receiveRest(Permit turn, int root) {
        try {
            byte[] message = new byte[envelope.getInt(0)];
            envelope.get(Integer.BYTES, message, 0, enclosed(message));
            broadcastRest(turn, message, root);
            return message;
        } catch (RuntimeException | Error e) {
            dispatcher.fail(e);
            throw e;
        }
    }

    private static int enclosed(byte[] message) {
        return Math.min(message.length, ENCLOSED_BYTES);
    }

    private static void broadcastRest(Permit turn, byte[] message, int root) {
        if (message.length > ENCLOSED_BYTES) {
            broadcast(
                    turn,
                    Buffer.wrap(MemorySegment.ofArray(message), DataType.UINT8),
                    ENCLOSED_BYTES,
                    root,
                    message.length);
        }
    }

    private static void broadcast(Permit turn, Buffer buffer, long offset, int root, int messageBytes) {
        CallArguments arguments = turn.describe(Operation.BROADCAST)
                .typeOf(buffer)
                .root(root)
                .message(messageBytes)
                .count(buffer.count() - offset)
                .destination(buffer, offset);
        if (arguments.isRoot()) {
            arguments.source(buffer, offset);
        }
        turn.submitWithoutDeadline();
    }

    private void checkOnHost() {
        if (dispatcher.group().device().kind() != MemoryKind.HOST) {
            throw new IllegalStateException(
                    dispatcher.group() + " moves device memory; send messages through the group on HOST memory");
        }
    }
}

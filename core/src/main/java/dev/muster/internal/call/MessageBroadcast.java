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
 * Broadcasts bytes whose length only the root knows. A header of fixed size carries the length and the first bytes, so
 * a short message takes one broadcast and a longer one two.
 */
public final class MessageBroadcast {
    private static final int HEADER_BYTES = 252;
    private static final int INLINE_BYTES = HEADER_BYTES - Integer.BYTES;

    private final Dispatcher dispatcher;
    private final ArgumentChecks checks;
    private final ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
    private final Buffer headerBuffer = Buffer.wrap(header, DataType.UINT8);

    public MessageBroadcast(Dispatcher dispatcher) {
        this.dispatcher = dispatcher;
        checks = new ArgumentChecks(dispatcher.group());
    }

    public void send(byte[] message) {
        checkOnHost();
        int root = dispatcher.group().rank();
        try (Permit permit = dispatcher.enter()) {
            header.putInt(0, message.length).put(Integer.BYTES, message, 0, inlineBytes(message));
            broadcast(permit, headerBuffer, 0, root, message.length);
            try {
                broadcastRest(permit, message, root);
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
        try (Permit permit = dispatcher.enter()) {
            try {
                broadcast(permit, headerBuffer, 0, root, 0);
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
            return Optional.of(receiveRest(permit, root));
        }
    }

    /** The root is waiting without a deadline, so it has to hear of anything that goes wrong, such as too little heap. */
    private byte[] receiveRest(Permit permit, int root) {
        try {
            byte[] message = new byte[header.getInt(0)];
            header.get(Integer.BYTES, message, 0, inlineBytes(message));
            broadcastRest(permit, message, root);
            return message;
        } catch (RuntimeException | Error e) {
            dispatcher.fail(e);
            throw e;
        }
    }

    private static int inlineBytes(byte[] message) {
        return Math.min(message.length, INLINE_BYTES);
    }

    private static void broadcastRest(Permit permit, byte[] message, int root) {
        if (message.length > INLINE_BYTES) {
            broadcast(
                    permit,
                    Buffer.wrap(MemorySegment.ofArray(message), DataType.UINT8),
                    INLINE_BYTES,
                    root,
                    message.length);
        }
    }

    private static void broadcast(Permit permit, Buffer buffer, long offset, int root, int messageBytes) {
        CallArguments arguments = permit.describe(Operation.BROADCAST)
                .typeOf(buffer)
                .root(root)
                .message(messageBytes)
                .count(buffer.count() - offset)
                .destination(buffer, offset);
        if (arguments.isRoot()) {
            arguments.source(buffer, offset);
        }
        permit.submitWithoutDeadline();
    }

    private void checkOnHost() {
        if (dispatcher.group().device().kind() != MemoryKind.HOST) {
            throw new IllegalStateException(
                    dispatcher.group() + " moves device memory; send messages through the group on HOST memory");
        }
    }
}

package dev.muster.panama.internal.mpi;

import java.nio.ByteBuffer;

/**
 * A request to the store, or the answer to one, which repeats its number.
 *
 * @param waitNanos how long the server delays the answer to a {@code GET} of a key that has no value
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record MpiStoreMessage(Kind kind, long number, String key, byte[] value, long waitNanos) {
    static final int REQUEST_TAG = 0;
    static final int ANSWER_TAG = 1;

    /** The tags from here on are the groups'. */
    static final int TAGS = 2;

    enum Kind {
        PUT,
        PUT_IF_ABSENT,
        GET,
        DISCARD,
        VALUE,
        NO_VALUE
    }

    static MpiStoreMessage decode(ByteBuffer message) {
        return new MpiStoreMessage(
                Kind.valueOf(MessageEncoder.readText(message)),
                message.getLong(),
                MessageEncoder.readText(message),
                MessageEncoder.readBytes(message),
                message.getLong());
    }

    byte[] encode() {
        return new MessageEncoder()
                .add(kind.name())
                .add(number)
                .add(key)
                .add(value)
                .add(waitNanos)
                .toBytes();
    }
}

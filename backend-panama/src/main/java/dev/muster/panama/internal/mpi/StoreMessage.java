package dev.muster.panama.internal.mpi;

import java.nio.ByteBuffer;

/**
 * A request to the store, or the answer to one, which repeats its number.
 *
 * @param patienceNanos how long the server holds back the answer to a {@code GET} of a key that has no value
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record StoreMessage(Kind kind, long number, String key, byte[] value, long patienceNanos) {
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

    static StoreMessage decode(ByteBuffer letter) {
        return new StoreMessage(
                Kind.valueOf(Fields.readText(letter)),
                letter.getLong(),
                Fields.readText(letter),
                Fields.readBytes(letter),
                letter.getLong());
    }

    byte[] encode() {
        return new Fields()
                .add(kind.name())
                .add(number)
                .add(key)
                .add(value)
                .add(patienceNanos)
                .toBytes();
    }
}

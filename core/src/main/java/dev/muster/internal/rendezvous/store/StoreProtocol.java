package dev.muster.internal.rendezvous.store;

import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The wire format of PyTorch's TCPStore. A request is an opcode and its fields, in native byte order. A blob, which a
 * key is too, is a length of 64 bits and that many bytes.
 *
 * <pre>
 * opcode        fields                    reply
 * VALIDATE      the magic number
 * SET           key, blob
 * COMPARE_SET   key, expected, desired    the key's value; an empty expectation also matches a missing key
 * GET           a key that exists         its value
 * ADD           key, 64 bits              the sum
 * CHECK         a count, keys             YES if all exist, else NO
 * WAIT          a count, keys             YES, once all exist
 * DELETE        key                       64 bits: how many keys went
 * CANCEL_WAIT                             CANCELLED, which a YES may have overtaken
 * PING          32 bits                   the same
 * </pre>
 *
 * Muster's own server knows five more:
 *
 * <pre>
 * CHALLENGE     the client's nonce        the server's
 * PROVE         proof, host's process     YES and the server's proof, or WRONG_SECRET or OTHER_HOST and nothing
 * DISCARD       a prefix of keys
 * HOLD          a key, which is set when the connection ends
 * RETIRE                                  YES, once the host's leaving has taken effect
 * </pre>
 */
final class StoreProtocol {
    static final byte VALIDATE = 0;
    static final byte SET = 1;
    static final byte COMPARE_SET = 2;
    static final byte GET = 3;
    static final byte ADD = 4;
    static final byte CHECK = 5;
    static final byte WAIT = 6;
    static final byte DELETE = 8;
    static final byte CANCEL_WAIT = 12;
    static final byte PING = 13;
    static final byte CHALLENGE = 100;
    static final byte PROVE = 101;
    static final byte DISCARD = 102;
    static final byte HOLD = 103;
    static final byte RETIRE = 104;

    static final int MAGIC = 0x3C85F7CE;

    static final byte YES = 0;
    static final byte NO = 1;
    static final byte CANCELLED = 1;
    static final byte WRONG_SECRET = 1;
    static final byte OTHER_HOST = 2;

    /** The limit of a request, and so of a value. The largest that Muster writes has 37 bytes for each rank. */
    static final int MOST_BYTES = 4 << 20;

    private StoreProtocol() {}

    static ByteBuffer allocate(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.nativeOrder());
    }

    /**
     * Reads a blob.
     *
     * @throws BufferUnderflowException if not all of it has arrived
     */
    static byte[] blob(ByteBuffer from, int mostBytes) throws ProtocolException {
        int length = length(from.getLong(), mostBytes);
        if (from.remaining() < length) {
            throw new BufferUnderflowException();
        }
        byte[] blob = new byte[length];
        from.get(blob);
        return blob;
    }

    static int length(long claimed, int most) throws ProtocolException {
        if (claimed < 0 || claimed > most) {
            throw new ProtocolException("a length of " + claimed + " is beyond the limit of " + most);
        }
        return (int) claimed;
    }
}

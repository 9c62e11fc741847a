package dev.muster.cpu.internal.tcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The tokens by which the two ends of a connection authenticate each other.
 *
 * <p>A token is an HMAC, under the job's secret, of what both members shared through the rendezvous: their addresses,
 * and random bytes that are new for each group. It therefore tells nothing of the secret, and opens one connection of
 * one group. Without a secret, it shows that its holder can read the rendezvous.
 */
final class ConnectionTokens {
    static final int TOKEN_BYTES = 32;

    private static final String ALGORITHM = "HmacSHA256";

    private final SecretKeySpec key;
    private final List<byte[]> endpoints;

    /** Takes the secret, which may be empty, and what each member shared. */
    ConnectionTokens(String secret, List<byte[]> endpoints) {
        key = new SecretKeySpec(("muster tcp " + secret).getBytes(UTF_8), ALGORITHM);
        this.endpoints = endpoints;
    }

    /** Returns what {@code holder} shows to {@code peer} on one of their two connections. */
    byte[] token(int holder, int peer, int socket) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            mac.update(ByteBuffer.allocate(3 * Integer.BYTES)
                    .putInt(holder)
                    .putInt(peer)
                    .putInt(socket)
                    .flip());
            mac.update(endpoints.get(holder));
            return mac.doFinal(endpoints.get(peer));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every Java platform has " + ALGORITHM, e);
        }
    }
}

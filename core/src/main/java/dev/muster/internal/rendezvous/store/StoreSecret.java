package dev.muster.internal.rendezvous.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The job's secret, which may be empty. It never travels: each end of a connection sends a nonce, and then proves
 * itself with an HMAC of both. A proof is therefore good for one side of one connection.
 */
final class StoreSecret {
    static final int NONCE_BYTES = 32;

    enum Side {
        CLIENT,
        SERVER
    }

    private final String text;
    private final SecureRandom random = new SecureRandom();

    StoreSecret(String text) {
        this.text = text;
    }

    boolean isSet() {
        return !text.isEmpty();
    }

    byte[] nonce() {
        byte[] nonce = new byte[NONCE_BYTES];
        random.nextBytes(nonce);
        return nonce;
    }

    byte[] proof(Side side, byte[] clientNonce, byte[] serverNonce) {
        SecretKeySpec key = new SecretKeySpec(("muster store " + side + " " + text).getBytes(UTF_8), "HmacSHA256");
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            mac.update(clientNonce);
            return mac.doFinal(serverNonce);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this Java platform cannot compute " + key.getAlgorithm(), e);
        }
    }

    boolean isProved(byte[] proof, Side side, byte[] clientNonce, byte[] serverNonce) {
        return MessageDigest.isEqual(proof, proof(side, clientNonce, serverNonce));
    }
}

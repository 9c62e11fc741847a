package dev.muster.examples.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.Communicator;
import dev.muster.Rank;
import java.util.Optional;

/** One rank's part of the engine. The leader takes prompts, and the others follow it through the same steps. */
final class Engine implements AutoCloseable {
    static final int LEADER = 0;
    static final int NEW_TOKENS = 12;

    private final Communicator prompts;
    private final Transformer model;

    Engine(Rank rank) {
        prompts = rank.world();
        model = new Transformer(rank);
    }

    /** On the leader: wakes the followers, and returns the tokens that follow the prompt. */
    int[] generate(String prompt) {
        byte[] message = prompt.getBytes(UTF_8);
        prompts.broadcastMessage(message);
        return complete(message);
    }

    /** On the others: sleeps between prompts, for however long, until the leader closes its engine. */
    void follow() {
        Optional<byte[]> prompt = prompts.receiveMessage(LEADER);
        while (prompt.isPresent()) {
            complete(prompt.get());
            prompt = prompts.receiveMessage(LEADER);
        }
    }

    private int[] complete(byte[] prompt) {
        int next = model.restart();
        for (byte token : prompt) {
            next = model.step(Byte.toUnsignedInt(token));
        }
        int[] tokens = new int[NEW_TOKENS];
        tokens[0] = next;
        for (int i = 1; i < tokens.length; i++) {
            tokens[i] = model.step(tokens[i - 1]);
        }
        return tokens;
    }

    @Override
    public void close() {
        prompts.close();
    }
}

package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.MpiMessenger.Received;
import dev.muster.panama.internal.mpi.MpiMessenger.Receiver;
import dev.muster.panama.internal.mpi.MpiStoreMessage.Kind;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Sends the requests of all threads of this process to the {@link MpiStoreServer}, and sorts the answers. */
final class MpiStoreClient {
    private final MpiMessenger messenger;
    private final Receiver answers;
    private final Map<Long, PendingRequest> open = new HashMap<>();
    private long asked;

    MpiStoreClient(MpiMessenger messenger) {
        this.messenger = messenger;
        answers = messenger.receiver(MpiStoreMessage.ANSWER_TAG);
    }

    synchronized PendingRequest ask(Kind kind, String key, byte[] value, long waitNanos) {
        PendingRequest pending = new PendingRequest(asked++);
        byte[] request = new MpiStoreMessage(kind, pending.number, key, value, waitNanos).encode();
        messenger.send(MpiStoreServer.PROCESS, MpiStoreMessage.REQUEST_TAG, request);
        open.put(pending.number, pending);
        return pending;
    }

    private synchronized void collect() {
        for (Received message : answers.collect()) {
            MpiStoreMessage answer = MpiStoreMessage.decode(message.contents());
            PendingRequest pending = open.remove(answer.number());
            if (pending != null) {
                pending.answer = answer;
            }
        }
    }

    /** A request that has been sent. Nobody has to wait for its answer. */
    final class PendingRequest {
        private final long number;
        private volatile @Nullable MpiStoreMessage answer;

        private PendingRequest(long number) {
            this.number = number;
        }

        Optional<MpiStoreMessage> poll() {
            collect();
            return Optional.ofNullable(answer);
        }
    }
}

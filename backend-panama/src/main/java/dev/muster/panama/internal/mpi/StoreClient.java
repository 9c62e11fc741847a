package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.Post.Inbox;
import dev.muster.panama.internal.mpi.Post.Letter;
import dev.muster.panama.internal.mpi.StoreMessage.Kind;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Sends the requests of all threads of this process to the {@link StoreServer}, and sorts the answers. */
final class StoreClient {
    private final Post post;
    private final Inbox answers;
    private final Map<Long, Question> open = new HashMap<>();
    private long asked;

    StoreClient(Post post) {
        this.post = post;
        answers = post.inbox(StoreMessage.ANSWER_TAG);
    }

    synchronized Question ask(Kind kind, String key, byte[] value, long patienceNanos) {
        Question question = new Question(asked++);
        byte[] request = new StoreMessage(kind, question.number, key, value, patienceNanos).encode();
        post.send(StoreServer.PROCESS, StoreMessage.REQUEST_TAG, request);
        open.put(question.number, question);
        return question;
    }

    private synchronized void collect() {
        for (Letter letter : answers.collect()) {
            StoreMessage answer = StoreMessage.decode(letter.contents());
            Question question = open.remove(answer.number());
            if (question != null) {
                question.answer = answer;
            }
        }
    }

    /** A request that has been sent. Nobody has to wait for its answer. */
    final class Question {
        private final long number;
        private volatile @Nullable StoreMessage answer;

        private Question(long number) {
            this.number = number;
        }

        Optional<StoreMessage> poll() {
            collect();
            return Optional.ofNullable(answer);
        }
    }
}

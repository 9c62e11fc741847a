package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.Chores.Chore;
import dev.muster.panama.internal.mpi.Post.Inbox;
import dev.muster.panama.internal.mpi.Post.Letter;
import dev.muster.panama.internal.mpi.StoreMessage.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Holds the job's store. It belongs to the process and not to a rank, so it answers while that rank is busy, after it
 * has closed, and until all processes have ended.
 */
final class StoreServer implements Chore {
    static final int PROCESS = 0;

    private final Post post;
    private final Inbox requests;
    private final Chores chores;
    private final BooleanSupplier allEnded;
    private final Map<String, byte[]> values = new HashMap<>();
    private final List<Reader> readers = new ArrayList<>();

    private record Reader(int process, StoreMessage request, long since) {}

    StoreServer(Post post, Chores chores, BooleanSupplier allEnded) {
        this.post = post;
        this.chores = chores;
        this.allEnded = allEnded;
        requests = post.inbox(StoreMessage.REQUEST_TAG);
    }

    @Override
    public boolean advance() {
        for (Letter letter : requests.collect()) {
            chores.noteActivity();
            serve(letter.process(), StoreMessage.decode(letter.contents()));
        }
        readers.removeIf(this::answerIfDue);
        return allEnded.getAsBoolean();
    }

    private void serve(int process, StoreMessage request) {
        String key = request.key();
        switch (request.kind()) {
            case PUT -> {
                values.put(key, request.value());
                answer(process, request, null);
            }
            case PUT_IF_ABSENT -> answer(process, request, values.computeIfAbsent(key, _ -> request.value()));
            case GET -> readers.add(new Reader(process, request, System.nanoTime()));
            case DISCARD -> {
                values.keySet().removeIf(other -> other.startsWith(key + "/"));
                answer(process, request, null);
            }
            case VALUE, NO_VALUE -> throw new IllegalArgumentException(request.kind() + " is not a request");
        }
    }

    private boolean answerIfDue(Reader reader) {
        byte[] value = values.get(reader.request().key());
        boolean due = value != null
                || System.nanoTime() - reader.since() >= reader.request().patienceNanos();
        if (due) {
            answer(reader.process(), reader.request(), value);
        }
        return due;
    }

    private void answer(int process, StoreMessage request, byte @Nullable [] value) {
        StoreMessage answer = value == null
                ? new StoreMessage(Kind.NO_VALUE, request.number(), "", new byte[0], 0)
                : new StoreMessage(Kind.VALUE, request.number(), "", value, 0);
        post.send(process, StoreMessage.ANSWER_TAG, answer.encode());
    }
}

package dev.muster.panama.internal.mpi;

import dev.muster.panama.internal.mpi.MpiMessenger.Received;
import dev.muster.panama.internal.mpi.MpiMessenger.Receiver;
import dev.muster.panama.internal.mpi.MpiProgressThread.Task;
import dev.muster.panama.internal.mpi.MpiStoreMessage.Kind;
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
final class MpiStoreServer implements Task {
    static final int PROCESS = 0;

    private final MpiMessenger messenger;
    private final Receiver requests;
    private final MpiProgressThread progress;
    private final BooleanSupplier allEnded;
    private final Map<String, byte[]> values = new HashMap<>();
    private final List<Reader> readers = new ArrayList<>();

    private record Reader(int process, MpiStoreMessage request, long since) {}

    MpiStoreServer(MpiMessenger messenger, MpiProgressThread progress, BooleanSupplier allEnded) {
        this.messenger = messenger;
        this.progress = progress;
        this.allEnded = allEnded;
        requests = messenger.receiver(MpiStoreMessage.REQUEST_TAG);
    }

    @Override
    public boolean advance() {
        for (Received message : requests.collect()) {
            progress.noteActivity();
            serve(message.process(), MpiStoreMessage.decode(message.contents()));
        }
        readers.removeIf(this::answerIfDue);
        return allEnded.getAsBoolean();
    }

    private void serve(int process, MpiStoreMessage request) {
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
                || System.nanoTime() - reader.since() >= reader.request().waitNanos();
        if (due) {
            answer(reader.process(), reader.request(), value);
        }
        return due;
    }

    private void answer(int process, MpiStoreMessage request, byte @Nullable [] value) {
        MpiStoreMessage answer = value == null
                ? new MpiStoreMessage(Kind.NO_VALUE, request.number(), "", new byte[0], 0)
                : new MpiStoreMessage(Kind.VALUE, request.number(), "", value, 0);
        messenger.send(process, MpiStoreMessage.ANSWER_TAG, answer.encode());
    }
}

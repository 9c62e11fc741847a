package dev.muster;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;

/** One end of a host backend that notices nothing: a receive takes what fits of the next message, and no abort spreads. */
record BlindBackend(String group, int self, Map<List<?>, BlockingQueue<byte[]>> wires) implements Collective {
    /** Returns the provider for all ranks of a simulation. */
    static CollectiveProvider provider() {
        Map<List<?>, BlockingQueue<byte[]>> wires = new ConcurrentHashMap<>();
        return new TestBackend("blind", false, group -> new BlindBackend(group.name(), group.rank(), wires));
    }

    @Override
    public void exchange(Call call, Batch batch) {
        for (int i = 0; i < batch.size(); i++) {
            if (batch.get(i).isSend()) {
                wire(self, batch.get(i).peer()).add(memory(batch.get(i)).toArray(JAVA_BYTE));
            }
        }
        for (int i = 0; i < batch.size(); i++) {
            if (!batch.get(i).isSend()) {
                byte[] message = take(call, wire(batch.get(i).peer(), self));
                MemorySegment destination = memory(batch.get(i));
                MemorySegment.copy(
                        message, 0, destination, JAVA_BYTE, 0, (int) Math.min(message.length, destination.byteSize()));
            }
        }
    }

    private static byte[] take(Call call, BlockingQueue<byte[]> wire) {
        while (true) {
            call.checkAborted();
            try {
                byte[] message = wire.poll(5, MILLISECONDS);
                if (message != null) {
                    return message;
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private BlockingQueue<byte[]> wire(int from, int to) {
        return wires.computeIfAbsent(List.of(group, from, to), _ -> new LinkedBlockingQueue<>());
    }

    private static MemorySegment memory(Transfer transfer) {
        return transfer.buffer().slice(transfer.offset(), transfer.count()).segment();
    }

    @Override
    public void abort(CommunicationException cause) {}

    @Override
    public void close() {}
}

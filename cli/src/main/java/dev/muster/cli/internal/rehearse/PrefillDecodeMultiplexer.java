package dev.muster.cli.internal.rehearse;

import static java.util.Objects.requireNonNull;

import dev.muster.Partitions;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.rehearse.model.OutputRows;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.RequestBatch.Phase;
import dev.muster.cli.internal.rehearse.sharded.ForwardPass;
import dev.muster.cli.internal.rehearse.sharded.ShardedModel;
import dev.muster.memory.DeviceStream;
import dev.muster.partition.Division;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.PartitionPlan;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * Runs prefill and decode at once, while the decode batch grows through all of the plan's thresholds. Every round is
 * enqueued before any is waited for, so the SM division changes with work in flight. It is run once.
 */
final class PrefillDecodeMultiplexer {
    /** The most decode rows that are computed. A larger batch still chooses the division by its full size. */
    private static final int MOST_DECODE_ROWS = 64;

    private final Partitions partitions;
    private final PartitionPlan plan;
    private final ShardedModel prefill;
    private final ShardedModel decode;
    private final List<MultiplexerRound> turns = new ArrayList<>();
    private final BlockingQueue<Future<Optional<OutputRows>>> ended = new LinkedBlockingQueue<>();
    private int tasks;
    private int prefillBatches;
    private int layersLeft;

    /**
     * The prefill pass in progress, which only prefill's tasks use. They run on different streams, so only the switches
     * of division order them.
     */
    private @Nullable ForwardPass pass;

    PrefillDecodeMultiplexer(Partitions partitions, ShardedModel prefill, ShardedModel decode) {
        this.partitions = partitions;
        this.prefill = prefill;
        this.decode = decode;
        plan = partitions.plan();
    }

    /** Returns this rank's rows of every batch of both kinds. */
    List<OutputRows> run() throws InterruptedException {
        List<Integer> sizes = plan.divisions().stream()
                .map(Division::decodeBatchThreshold)
                .map(threshold -> Math.max(1, threshold))
                .distinct()
                .sorted()
                .toList();
        enqueueTurn(true, 0);
        sizes.forEach(size -> enqueueTurn(true, size));
        while (layersLeft > 0 || prefillBatches < RequestBatch.STEPS) {
            enqueueTurn(true, sizes.getLast());
        }
        enqueueTurn(false, sizes.getLast());
        return await();
    }

    List<MultiplexerRound> turns() {
        return turns;
    }

    private void enqueueTurn(boolean hasPrefill, int decodeBatch) {
        DivisionStreams streams = partitions.switchTo(plan.chooseDivision(hasPrefill, decodeBatch));
        int layers = hasPrefill ? enqueuePrefill(streams.prefill()) : 0;
        if (decodeBatch > 0) {
            RequestBatch batch = new RequestBatch(Phase.DECODE, turns.size(), Math.min(decodeBatch, MOST_DECODE_ROWS));
            enqueue(streams.decode(), () -> Optional.of(decode.start(batch).finish()));
        }
        turns.add(new MultiplexerRound(
                partitions.currentIndex(), streams.prefillSms(), streams.decodeSms(), layers, decodeBatch));
    }

    /** Enqueues as many layers as the token budget allows, and returns their number. */
    private int enqueuePrefill(DeviceStream stream) {
        boolean starts = layersLeft == 0;
        if (starts) {
            layersLeft = prefill.layers();
            prefillBatches++;
        }
        RequestBatch batch = prefill.prefillBatch(prefillBatches - 1);
        int layers = Math.min(layersLeft, plan.layersPerPrefillStep(Math.max(1, prefill.tokens(batch))));
        layersLeft -= layers;
        boolean ends = layersLeft == 0;
        enqueue(stream, () -> {
            ForwardPass current = starts ? prefill.start(batch) : requireNonNull(pass);
            pass = current;
            current.advance(layers);
            return ends ? Optional.of(current.finish()) : Optional.empty();
        });
        return layers;
    }

    private void enqueue(DeviceStream stream, Callable<Optional<OutputRows>> task) {
        var _ = new ExecutorCompletionService<>(stream::enqueue, ended).submit(task);
        tasks++;
    }

    /**
     * Waits for all rounds, and returns their rows. It stops at the first failure, because the other stream may be
     * waiting for a peer that in turn waits for the failed task.
     */
    private List<OutputRows> await() throws InterruptedException {
        List<OutputRows> outputs = new ArrayList<>();
        for (int i = 0; i < tasks; i++) {
            try {
                ended.take().get().ifPresent(outputs::add);
            } catch (ExecutionException e) {
                throw e.getCause() instanceof RuntimeException cause ? cause : Failure.of(e);
            }
        }
        partitions.synchronize();
        return outputs;
    }
}

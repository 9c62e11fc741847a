package dev.muster.internal.call;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.ForwardingCollective;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The checking mode: adds mismatch detection to a backend. A collective call reaches the backend only once all members
 * are known to make the same. Sends and receives are compared as they run, because a batch that first waited for all of
 * its peers could deadlock where the program does not.
 *
 * <p>A backend for host memory carries the comparison itself. One for device memory only enqueues, so it gets a side
 * channel on host memory: that neither waits for the engine's stream nor ends up in a graph.
 */
public final class CheckedCollective extends ForwardingCollective {
    private final @Nullable Collective sideChannel;
    private final CallComparison comparison;

    /** Wraps a backend, and takes over its side channel if it needs one. */
    public CheckedCollective(GroupInfo group, Collective backend, @Nullable Collective sideChannel) {
        super(backend);
        this.sideChannel = sideChannel;
        comparison = new CallComparison(group, sideChannel == null ? backend : sideChannel);
    }

    @Override
    public void exchange(Call call, Batch batch) {
        if (sideChannel != null) {
            super.exchange(call, batch);
        }
        comparison.compare(call, batch, sideChannel == null);
    }

    @Override
    public void allReduce(Call call) {
        comparison.compare(call);
        super.allReduce(call);
    }

    @Override
    public void reduce(Call call) {
        comparison.compare(call);
        super.reduce(call);
    }

    @Override
    public void broadcast(Call call) {
        comparison.compare(call);
        super.broadcast(call);
    }

    @Override
    public void allGather(Call call) {
        comparison.compare(call);
        super.allGather(call);
    }

    @Override
    public void reduceScatter(Call call) {
        comparison.compare(call);
        super.reduceScatter(call);
    }

    @Override
    public void allToAll(Call call) {
        comparison.compare(call);
        super.allToAll(call);
    }

    @Override
    public void gather(Call call) {
        comparison.compare(call);
        super.gather(call);
    }

    @Override
    public void scatter(Call call) {
        comparison.compare(call);
        super.scatter(call);
    }

    @Override
    public void barrier(Call call) {
        comparison.compare(call);
        super.barrier(call);
    }

    @Override
    public void register(Call call) {
        comparison.compare(call);
        super.register(call);
    }

    @Override
    public void check() {
        if (sideChannel != null) {
            sideChannel.check();
        }
        super.check();
    }

    /** The backend's own account would mostly show the descriptions that this class sends. */
    @Override
    public List<String> recentCalls(int member) {
        return List.of();
    }

    @Override
    public void abort(CommunicationException cause) {
        try {
            if (sideChannel != null) {
                sideChannel.abort(cause);
            }
        } finally {
            super.abort(cause);
        }
    }

    @Override
    public void close() {
        try (sideChannel) {
            super.close();
        }
    }
}

package dev.muster.collective;

import java.util.List;

/**
 * Passes everything on to another backend, so that a subclass overrides only what it changes. It adds no state, and
 * the rules for threads are those of {@link Collective}.
 *
 * @see GroupContext#open
 */
public abstract class ForwardingCollective implements Collective {
    private final Collective delegate;

    /** Wraps a backend, which is closed along with the wrapper. */
    protected ForwardingCollective(Collective delegate) {
        this.delegate = delegate;
    }

    @Override
    public void exchange(Call call, Batch batch) {
        delegate.exchange(call, batch);
    }

    @Override
    public void allReduce(Call call) {
        delegate.allReduce(call);
    }

    @Override
    public void reduce(Call call) {
        delegate.reduce(call);
    }

    @Override
    public void broadcast(Call call) {
        delegate.broadcast(call);
    }

    @Override
    public void allGather(Call call) {
        delegate.allGather(call);
    }

    @Override
    public void reduceScatter(Call call) {
        delegate.reduceScatter(call);
    }

    @Override
    public void allToAll(Call call) {
        delegate.allToAll(call);
    }

    @Override
    public void gather(Call call) {
        delegate.gather(call);
    }

    @Override
    public void scatter(Call call) {
        delegate.scatter(call);
    }

    @Override
    public void barrier(Call call) {
        delegate.barrier(call);
    }

    @Override
    public void register(Call call) {
        delegate.register(call);
    }

    @Override
    public void check() {
        delegate.check();
    }

    @Override
    public List<Integer> awaitedRanks() {
        return delegate.awaitedRanks();
    }

    @Override
    public List<String> recentCalls(int member) {
        return delegate.recentCalls(member);
    }

    @Override
    public void abort(CommunicationException cause) {
        delegate.abort(cause);
    }

    @Override
    public void close() {
        delegate.close();
    }
}

package dev.muster.testkit.internal;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;

/** Does the same thing around every operation of a backend. */
public abstract class InterceptingCollective extends ForwardingCollective {
    protected InterceptingCollective(Collective backend) {
        super(backend);
    }

    /** Runs an operation. For any but an exchange, the batch is empty. */
    protected abstract void intercept(Call call, Batch batch, Runnable operation);

    private void intercept(Call call, Runnable operation) {
        intercept(call, new Batch(), operation);
    }

    @Override
    public final void exchange(Call call, Batch batch) {
        intercept(call, batch, () -> super.exchange(call, batch));
    }

    @Override
    public final void allReduce(Call call) {
        intercept(call, () -> super.allReduce(call));
    }

    @Override
    public final void reduce(Call call) {
        intercept(call, () -> super.reduce(call));
    }

    @Override
    public final void broadcast(Call call) {
        intercept(call, () -> super.broadcast(call));
    }

    @Override
    public final void allGather(Call call) {
        intercept(call, () -> super.allGather(call));
    }

    @Override
    public final void reduceScatter(Call call) {
        intercept(call, () -> super.reduceScatter(call));
    }

    @Override
    public final void allToAll(Call call) {
        intercept(call, () -> super.allToAll(call));
    }

    @Override
    public final void gather(Call call) {
        intercept(call, () -> super.gather(call));
    }

    @Override
    public final void scatter(Call call) {
        intercept(call, () -> super.scatter(call));
    }

    @Override
    public final void barrier(Call call) {
        intercept(call, () -> super.barrier(call));
    }

    @Override
    public final void register(Call call) {
        intercept(call, () -> super.register(call));
    }
}

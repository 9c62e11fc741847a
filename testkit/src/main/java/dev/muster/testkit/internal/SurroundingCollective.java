package dev.muster.testkit.internal;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;

/** Does the same thing around every operation of a backend. */
public abstract class SurroundingCollective extends ForwardingCollective {
    protected SurroundingCollective(Collective backend) {
        super(backend);
    }

    /** Runs an operation. For any but an exchange, the batch is empty. */
    protected abstract void surround(Call call, Batch batch, Runnable operation);

    private void surround(Call call, Runnable operation) {
        surround(call, new Batch(), operation);
    }

    @Override
    public final void exchange(Call call, Batch batch) {
        surround(call, batch, () -> super.exchange(call, batch));
    }

    @Override
    public final void allReduce(Call call) {
        surround(call, () -> super.allReduce(call));
    }

    @Override
    public final void reduce(Call call) {
        surround(call, () -> super.reduce(call));
    }

    @Override
    public final void broadcast(Call call) {
        surround(call, () -> super.broadcast(call));
    }

    @Override
    public final void allGather(Call call) {
        surround(call, () -> super.allGather(call));
    }

    @Override
    public final void reduceScatter(Call call) {
        surround(call, () -> super.reduceScatter(call));
    }

    @Override
    public final void allToAll(Call call) {
        surround(call, () -> super.allToAll(call));
    }

    @Override
    public final void gather(Call call) {
        surround(call, () -> super.gather(call));
    }

    @Override
    public final void scatter(Call call) {
        surround(call, () -> super.scatter(call));
    }

    @Override
    public final void barrier(Call call) {
        surround(call, () -> super.barrier(call));
    }

    @Override
    public final void register(Call call) {
        surround(call, () -> super.register(call));
    }
}

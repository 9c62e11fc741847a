package dev.muster.internal.algorithm;

import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;
import java.util.function.BiConsumer;

/** Runs the algorithms that the user has named in place of a backend's own, on the calls to which they apply. */
public final class NamedAlgorithmCollective extends ForwardingCollective {
    private final Collective backend;
    private final AlgorithmRunner algorithms;

    public NamedAlgorithmCollective(Collective backend, AlgorithmRunner algorithms) {
        super(backend);
        this.backend = backend;
        this.algorithms = algorithms;
    }

    private void run(Call call, BiConsumer<Collective, Call> backendsOwn) {
        if (algorithms.isNamedFor(call)) {
            call.composeOn(backend);
        } else {
            backendsOwn.accept(backend, call);
        }
    }

    @Override
    public void allReduce(Call call) {
        run(call, Collective::allReduce);
    }

    @Override
    public void reduce(Call call) {
        run(call, Collective::reduce);
    }

    @Override
    public void broadcast(Call call) {
        run(call, Collective::broadcast);
    }

    @Override
    public void allGather(Call call) {
        run(call, Collective::allGather);
    }

    @Override
    public void reduceScatter(Call call) {
        run(call, Collective::reduceScatter);
    }

    @Override
    public void allToAll(Call call) {
        run(call, Collective::allToAll);
    }

    @Override
    public void gather(Call call) {
        run(call, Collective::gather);
    }

    @Override
    public void scatter(Call call) {
        run(call, Collective::scatter);
    }

    @Override
    public void barrier(Call call) {
        run(call, Collective::barrier);
    }
}

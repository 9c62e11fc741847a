package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import java.util.List;

/** One member's end of a group. Every operation has a kernel, so nothing is composed and no call allocates memory. */
final class CudaIpcCollective implements Collective {
    private final CollectiveLauncher launcher;
    private final BufferRegistry registry;
    private final GroupFailureMonitor health;
    private final PeerMappings links;
    private final CudaIpcWatchdog watch;

    CudaIpcCollective(
            CollectiveLauncher launcher,
            BufferRegistry registry,
            GroupFailureMonitor health,
            PeerMappings links,
            CudaIpcWatchdog watch) {
        this.launcher = launcher;
        this.registry = registry;
        this.health = health;
        this.links = links;
        this.watch = watch;
    }

    @Override
    public void exchange(Call call, Batch batch) {
        launcher.exchange(call, batch);
    }

    @Override
    public void allReduce(Call call) {
        launcher.allReduce(call);
    }

    @Override
    public void reduce(Call call) {
        launcher.reduce(call);
    }

    @Override
    public void reduceScatter(Call call) {
        launcher.reduce(call);
    }

    @Override
    public void broadcast(Call call) {
        launcher.move(call);
    }

    @Override
    public void allGather(Call call) {
        launcher.move(call);
    }

    @Override
    public void allToAll(Call call) {
        launcher.move(call);
    }

    @Override
    public void gather(Call call) {
        launcher.move(call);
    }

    @Override
    public void scatter(Call call) {
        launcher.move(call);
    }

    @Override
    public void barrier(Call call) {
        launcher.move(call);
    }

    @Override
    public void register(Call call) {
        registry.register(call.source());
    }

    @Override
    public void check() {
        CommunicationException failure = health.look();
        if (failure != null) {
            throw failure;
        }
    }

    @Override
    public List<Integer> awaitedRanks() {
        return health.awaited();
    }

    @Override
    public void abort(CommunicationException cause) {
        health.fail(cause);
    }

    @Override
    public void close() {
        links.markClosed();
        watch.close();
    }
}

package dev.muster.cpu.internal.collective;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.collective.ControlMappings.Mapping;
import dev.muster.cpu.internal.memory.SharedMemory;
import java.util.List;

/** One member's end of a group in shared memory. Threads and processes use the same files and the same algorithms. */
final class CpuCollective implements Collective {
    private final Mapping mapping;
    private final Membership roster;
    private final ExposedAllocations loans;
    private final PeerMemory peers;
    private final CallLog log;
    private final StepBarrier steps;
    private final StagedCalls staged;
    private final Algorithms algorithms;
    private final PointToPoint mailboxes;

    /** Takes over one use of the control file's mapping. */
    CpuCollective(
            GroupContext group,
            Mapping mapping,
            ControlFile file,
            Membership roster,
            ExposedAllocations loans,
            boolean pairWantsLanes) {
        this.mapping = mapping;
        this.roster = roster;
        this.loans = loans;
        PeerWait waiter = new PeerWait(roster, group.timeout(), group.owner().worldSize());
        Lanes lanes = new Lanes(group.owner(), roster);
        peers = new PeerMemory(roster, SharedMemory.of(group.owner()).peerMappings());
        log = new CallLog(file, roster.self());
        steps = new StepBarrier(file, roster, waiter, log);
        staged = roster.size() == 2
                ? new PairCalls(file, roster, steps, pairWantsLanes)
                : new ShortCalls(file, roster, steps);
        algorithms = new Algorithms(
                file, roster, steps, new Rounds(file, roster, steps, loans, peers), lanes, pairWantsLanes);
        mailboxes = new PointToPoint(file, roster, steps, waiter, loans, peers, lanes);
    }

    @Override
    public void exchange(Call call, Batch batch) {
        log.add(batch);
        mailboxes.exchange(call, batch);
    }

    @Override
    public void allReduce(Call call) {
        if (staged.fits(call)) {
            staged.allReduce(call);
        } else {
            algorithms.allReduce(call);
        }
    }

    @Override
    public void reduce(Call call) {
        algorithms.reduce(call);
    }

    @Override
    public void broadcast(Call call) {
        algorithms.broadcast(call);
    }

    @Override
    public void allGather(Call call) {
        if (staged.fits(call)) {
            staged.allGather(call);
        } else {
            algorithms.allGather(call);
        }
    }

    @Override
    public void reduceScatter(Call call) {
        if (staged.fits(call)) {
            staged.reduceScatter(call);
        } else {
            algorithms.reduceScatter(call);
        }
    }

    @Override
    public void allToAll(Call call) {
        if (staged.fits(call)) {
            staged.allToAll(call);
        } else {
            algorithms.allToAll(call);
        }
    }

    @Override
    public void gather(Call call) {
        algorithms.gather(call);
    }

    @Override
    public void scatter(Call call) {
        algorithms.scatter(call);
    }

    @Override
    public void barrier(Call call) {
        algorithms.barrier(call);
    }

    StepBarrier.Cost cost() {
        return steps.cost();
    }

    @Override
    public void check() {
        roster.checkNoFailure();
    }

    @Override
    public List<String> recentCalls(int member) {
        return log.of(member);
    }

    @Override
    public void abort(CommunicationException cause) {
        roster.announceFailure(cause);
        if (cause.reason() == Reason.PEER_DIED) {
            roster.removeFilesOfTheDead();
        }
    }

    @Override
    public void close() {
        roster.announceClose();
        loans.abandon();
        peers.close();
        mapping.release();
    }
}

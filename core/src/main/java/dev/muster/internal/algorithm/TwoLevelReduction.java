package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;
import java.util.List;

/**
 * All-reduce and reduce-scatter along a chain of hosts. A host folds its members' elements into the partial result that
 * it gets from the host before it, and passes that on. If each host has consecutive ranks, that is a fold in rank order.
 *
 * <p>The last host has the result. In an all-reduce it travels back along the chain, against the partial results, so
 * both directions of a link are busy at once. In a reduce-scatter each block goes straight to its owner. In place, a
 * result overwrites only elements that have been folded.
 */
final class TwoLevelReduction extends TwoLevelAlgorithm {
    TwoLevelReduction() {
        super("two-level-reduction");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        boolean reduces = call.operation() == Operation.ALL_REDUCE || call.operation() == Operation.REDUCE_SCATTER;
        return reduces
                && !call.hosts().isEmpty()
                && (!PartialResults.rounds(call) || hasConsecutiveRanks(call.hosts()));
    }

    private static boolean hasConsecutiveRanks(List<List<Integer>> hosts) {
        return hosts.stream().allMatch(host -> host.getLast() - host.getFirst() == host.size() - 1);
    }

    @Override
    public Cost cost(CallShape call) {
        int leaders = leaders(call.hosts());
        long chunk = chunkLength(call);
        long steps = pieces(call.count(), chunk) + latency(call) - 1;
        long partial = Math.ceilDiv(chunk, leaders) * PartialResults.type(call).bytes();
        if (call.operation() == Operation.ALL_REDUCE) {
            // Only a host in the middle of the chain sends in both directions.
            int directions = call.hosts().size() > 2 ? 2 : 1;
            return new Cost(steps, steps * directions, steps * directions * partial);
        }
        long owners = Math.ceilDiv(chunk * call.type().bytes(), Math.max(1, blockBytes(call))) + 1;
        return new Cost(
                steps,
                steps * (1 + Math.max(leaders, owners)),
                steps * (partial + chunk * call.type().bytes()));
    }

    @Override
    double savedBytes(CallShape call, Cost flat) {
        int links = call.hosts().size() - 1;
        double partials =
                (double) links * PartialResults.type(call).bytes() / call.type().bytes();
        double results = call.operation() == Operation.ALL_REDUCE
                ? links
                : 1 - (double) call.hosts().getLast().size() / call.members();
        return networkBytes(call, flat) - (partials + results) * call.bytes();
    }

    @Override
    int latency(CallShape call) {
        int links = call.hosts().size() - 1;
        return call.operation() == Operation.ALL_REDUCE ? 2 * links : links + 1;
    }

    private long chunkLength(CallShape call) {
        long mostShareBytes = SCRATCH_BYTES / (largestHost(call.hosts()) + 2);
        return Chunks.length(
                call.count(), PartialResults.type(call).bytes(), latency(call), leaders(call.hosts()) * mostShareBytes);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        CallShape shape = member.shape();
        List<List<Integer>> hosts = shape.hosts();
        int home = hostOf(hosts, member.rank());
        int last = hosts.size() - 1;
        List<Integer> host = hosts.get(home);
        int index = indexOn(host, member.rank());
        int leaders = leaders(hosts);
        boolean leads = index < leaders;
        boolean allReduce = call.operation() == Operation.ALL_REDUCE;
        long length = chunkLength(shape);
        long room = Math.ceilDiv(length, leaders);
        PartialResults.reserve(member, host.size(), room);

        long steps = pieces(shape.count(), length) + latency(shape) - 1;
        for (long step = 0; step < steps; step++) {
            long chunk = step - home;
            long start = shareStart(shape, length, chunk, index);
            long count = leads ? shareStart(shape, length, chunk, index + 1) - start : 0;
            queueInputs(call, member, host, length, chunk, room);
            member.exchangeOnHost();
            Buffer folded = PartialResults.fold(call, member, host.size(), home == 0, home == last, count, room);

            if (home == last && allReduce) {
                copyToDestination(call, folded, 0, call.destinationOffset() + start, count);
            } else if (home == last) {
                queueBlocks(call, member, folded, length, chunk, true);
                member.exchangeOnHost();
            } else if (leads) {
                send(member, folded, 0, count, hosts.get(home + 1).get(index));
            }
            if (home > 0 && leads) {
                long next =
                        shareStart(shape, length, chunk + 1, index + 1) - shareStart(shape, length, chunk + 1, index);
                receive(
                        member,
                        PartialResults.incoming(member),
                        room,
                        next,
                        hosts.get(home - 1).get(index));
            }

            // The last host finishes chunk (step - last), and each host before it sends back one chunk earlier.
            long returned = step - last - (last - home);
            if (!allReduce) {
                queueBlocks(call, member, folded, length, step - last, false);
            } else if (leads) {
                queueReturn(call, member, home, index, length, returned);
            }
            member.exchange();
            if (allReduce) {
                queueSpreading(call, member, host, leaders, length, home == last ? returned : returned + 1);
            }
        }
        member.exchangeOnHost();
    }

    private static long shareStart(CallShape shape, long length, long chunk, int leader) {
        return Chunks.start(shape.count(), length, chunk, leader, leaders(shape.hosts()));
    }

    /** Queues the transfers that bring each leader its share of a chunk from every member of its host. */
    private static void queueInputs(
            Call call, AlgorithmContext member, List<Integer> host, long length, long chunk, long room) {
        CallShape shape = member.shape();
        for (int leader = 0; leader < leaders(shape.hosts()); leader++) {
            long start = shareStart(shape, length, chunk, leader);
            long count = shareStart(shape, length, chunk, leader + 1) - start;
            if (host.get(leader) != member.rank()) {
                send(member, call.source(), call.sourceOffset() + start, count, host.get(leader));
                continue;
            }
            Buffer inputs = member.scratch(call.type(), 0);
            for (int each = 0; each < host.size(); each++) {
                long place = PartialResults.inputOffset(shape, host.size(), each, count, room);
                if (each == leader) {
                    call.local().copy(call.source(), call.sourceOffset() + start, inputs, place, count);
                } else {
                    receive(member, inputs, place, count, host.get(each));
                }
            }
        }
    }

    /** Queues a leader's part in passing the results of an all-reduce back: one chunk goes, and the next comes. */
    private static void queueReturn(Call call, AlgorithmContext member, int home, int leader, long length, long chunk) {
        CallShape shape = member.shape();
        if (home > 0) {
            long start = shareStart(shape, length, chunk, leader);
            long count = shareStart(shape, length, chunk, leader + 1) - start;
            send(
                    member,
                    call.destination(),
                    call.destinationOffset() + start,
                    count,
                    shape.hosts().get(home - 1).get(leader));
        }
        if (home < shape.hosts().size() - 1) {
            long start = shareStart(shape, length, chunk + 1, leader);
            long count = shareStart(shape, length, chunk + 1, leader + 1) - start;
            receive(
                    member,
                    call.destination(),
                    call.destinationOffset() + start,
                    count,
                    shape.hosts().get(home + 1).get(leader));
        }
    }

    /**
     * Queues the transfers that take a finished chunk of a reduce-scatter from the leaders of the last host to the owners
     * of its blocks: either to those on that host, or to all others.
     */
    private static void queueBlocks(
            Call call, AlgorithmContext member, Buffer folded, long length, long chunk, boolean onHost) {
        CallShape shape = member.shape();
        List<Integer> lastHost = shape.hosts().getLast();
        Blocks blocks = call.sourceBlocks();
        int self = member.rank();
        for (int leader = 0; leader < leaders(shape.hosts()); leader++) {
            int sender = lastHost.get(leader);
            long shareStart = call.sourceOffset() + shareStart(shape, length, chunk, leader);
            long shareEnd = call.sourceOffset() + shareStart(shape, length, chunk, leader + 1);
            for (int owner = 0; owner < member.size(); owner++) {
                long start = Math.max(shareStart, blocks.offset(owner));
                long count = Math.min(shareEnd, blocks.offset(owner) + blocks.count(owner)) - start;
                if (count <= 0 || (indexOn(lastHost, owner) >= 0) != onHost) {
                    continue;
                }
                long place = call.destinationOffset() + start - blocks.offset(owner);
                if (sender == self && owner == self) {
                    copyToDestination(call, folded, start - shareStart, place, count);
                } else if (sender == self) {
                    send(member, folded, start - shareStart, count, owner);
                } else if (owner == self) {
                    receive(member, call.destination(), place, count, sender);
                }
            }
        }
    }
}

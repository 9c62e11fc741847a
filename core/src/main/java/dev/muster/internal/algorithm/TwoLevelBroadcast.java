package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import dev.muster.memory.Buffer;
import java.util.List;

/**
 * A broadcast along a chain of hosts that starts at the root's. Each host receives each chunk once, passes it on to the
 * next host, and spreads it among its own members.
 */
final class TwoLevelBroadcast extends TwoLevelAlgorithm {
    TwoLevelBroadcast() {
        super("two-level-broadcast");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.BROADCAST && !call.hosts().isEmpty();
    }

    @Override
    public Cost cost(CallShape call) {
        long chunk = chunkLength(call);
        long steps = pieces(call.count(), chunk) + latency(call) - 1;
        return new Cost(
                steps,
                steps,
                steps * Math.ceilDiv(chunk, leaders(call.hosts())) * call.type().bytes());
    }

    /** The flat cost is that of the busiest member alone, so this counts as if the members shared the sending. */
    @Override
    double savedBytes(CallShape call, Cost flat) {
        return (flatCopies(call) - (call.hosts().size() - 1)) * call.bytes();
    }

    @Override
    int latency(CallShape call) {
        return call.hosts().size() - 1;
    }

    private long chunkLength(CallShape call) {
        return Chunks.length(call.count(), call.type().bytes(), latency(call), Long.MAX_VALUE);
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        List<List<Integer>> hosts = member.shape().hosts();
        int self = member.rank();
        int home = hostOf(hosts, self);
        int position = Math.floorMod(home - hostOf(hosts, call.root()), hosts.size());
        List<Integer> host = hosts.get(home);
        int index = indexOn(host, self);
        int leaders = leaders(hosts);
        long count = call.count();
        long length = chunkLength(member.shape());
        Buffer data = self == call.root() ? call.source() : call.destination();
        long offset = self == call.root() ? call.sourceOffset() : call.destinationOffset();

        // In its turn a host receives one chunk, from the root or from the host before it, and sends on the one before.
        for (long chunk = 0; chunk <= pieces(count, length); chunk++) {
            if (index < leaders && position < hosts.size() - 1) {
                long start = Chunks.start(count, length, chunk - 1, index, leaders);
                long end = Chunks.start(count, length, chunk - 1, index + 1, leaders);
                send(
                        member,
                        data,
                        offset + start,
                        end - start,
                        hosts.get((home + 1) % hosts.size()).get(index));
            }
            if (index < leaders && position > 0) {
                long start = Chunks.start(count, length, chunk, index, leaders);
                long end = Chunks.start(count, length, chunk, index + 1, leaders);
                receive(
                        member,
                        data,
                        offset + start,
                        end - start,
                        hosts.get(Math.floorMod(home - 1, hosts.size())).get(index));
            }
            member.exchange();

            long start = Chunks.start(count, length, chunk, 0, 1);
            long end = Chunks.start(count, length, chunk, 1, 1);
            if (position > 0) {
                queueSpreading(call, member, host, leaders, length, chunk);
            } else if (self == call.root()) {
                queueSendToHost(member, host, data, offset + start, end - start);
            } else {
                receive(member, data, offset + start, end - start, call.root());
            }
            member.exchangeOnHost();
        }
        copyToDestination(call, data, offset, call.destinationOffset(), count);
    }
}

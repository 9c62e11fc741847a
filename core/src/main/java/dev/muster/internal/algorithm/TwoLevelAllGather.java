package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.collective.CallShape;
import dev.muster.collective.Operation;
import java.util.List;

/**
 * An all-gather with one step on the network. Each member sends its block to one member of every other host, the
 * block's <em>proxy</em> there. Then the members of a host give each other the blocks that they hold.
 */
final class TwoLevelAllGather extends TwoLevelAlgorithm {
    TwoLevelAllGather() {
        super("two-level-all-gather");
    }

    @Override
    public boolean appliesTo(CallShape call) {
        return call.operation() == Operation.ALL_GATHER && !call.hosts().isEmpty();
    }

    @Override
    public Cost cost(CallShape call) {
        int smallest = leaders(call.hosts());
        int blocks = Math.max(call.hosts().size() - 1, Math.ceilDiv(call.members() - smallest, smallest));
        return new Cost(1, blocks, blocks * blockBytes(call));
    }

    @Override
    double savedBytes(CallShape call, Cost flat) {
        return networkBytes(call, flat) - (call.hosts().size() - 1.0) * call.bytes();
    }

    @Override
    int latency(CallShape call) {
        return 1;
    }

    @Override
    public void run(Call call, AlgorithmContext member) {
        List<List<Integer>> hosts = member.shape().hosts();
        int self = member.rank();
        int home = hostOf(hosts, self);
        int index = indexOn(hosts.get(home), self);
        Blocks blocks = call.destinationBlocks();
        for (int host = 0; host < hosts.size(); host++) {
            if (host != home) {
                send(member, call.source(), call.sourceOffset(), blocks.count(self), proxy(hosts, home, index, host));
            }
            for (int each = 0; host != home && each < hosts.get(host).size(); each++) {
                int owner = hosts.get(host).get(each);
                if (proxy(hosts, host, each, home) == self) {
                    receive(member, call.destination(), blocks.offset(owner), blocks.count(owner), owner);
                }
            }
        }
        member.start();
        copyToDestination(call, call.source(), call.sourceOffset(), blocks.offset(self), blocks.count(self));
        member.exchange();

        for (int host = 0; host < hosts.size(); host++) {
            for (int each = 0; each < hosts.get(host).size(); each++) {
                int owner = hosts.get(host).get(each);
                int holder = host == home ? owner : proxy(hosts, host, each, home);
                if (holder == self) {
                    queueSendToHost(
                            member, hosts.get(home), call.destination(), blocks.offset(owner), blocks.count(owner));
                } else {
                    receive(member, call.destination(), blocks.offset(owner), blocks.count(owner), holder);
                }
            }
        }
        member.exchangeOnHost();
    }

    /** Returns the proxy on {@code target} of the member at an index of another host. They take those members in turn. */
    private static int proxy(List<List<Integer>> hosts, int host, int index, int target) {
        int turn = index;
        for (int earlier = 0; earlier < host; earlier++) {
            turn += earlier == target ? 0 : hosts.get(earlier).size();
        }
        return hosts.get(target).get(turn % hosts.get(target).size());
    }
}

package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.memory.Buffer;
import java.util.List;

/**
 * The base of the algorithms for groups whose hosts have several members. Those combine through shared memory, and each
 * byte crosses between two hosts once.
 *
 * <p>The first few members of each host, as many as the smallest host has, are its <em>leaders</em>. Each moves one
 * share of a chunk, and deals with the leader of the same index on the neighbouring hosts.
 *
 * <p>All members count the same steps, and both ends of a transfer queue it for the same exchange. So no member waits
 * for a later step of another, even where sends wait for their receives.
 */
abstract class TwoLevelAlgorithm extends BuiltInAlgorithm {
    TwoLevelAlgorithm(String name) {
        super(name);
    }

    /** Returns how many fewer bytes cross the network than with a flat algorithm of the given cost. */
    abstract double savedBytes(CallShape call, Cost flat);

    /** Returns the number of network steps that the first chunk of a call takes. */
    abstract int latency(CallShape call);

    static int leaders(List<List<Integer>> hosts) {
        int leaders = Integer.MAX_VALUE;
        for (int host = 0; host < hosts.size(); host++) {
            leaders = Math.min(leaders, hosts.get(host).size());
        }
        return leaders;
    }

    static int largestHost(List<List<Integer>> hosts) {
        int largest = 1;
        for (int host = 0; host < hosts.size(); host++) {
            largest = Math.max(largest, hosts.get(host).size());
        }
        return largest;
    }

    static int hostOf(List<List<Integer>> hosts, int member) {
        int host = 0;
        while (indexOn(hosts.get(host), member) < 0) {
            host++;
        }
        return host;
    }

    /** Returns a member's position on a host, or -1. Unlike {@link List#indexOf}, it allocates no box. */
    static int indexOn(List<Integer> host, int member) {
        for (int index = 0; index < host.size(); index++) {
            if (host.get(index) == member) {
                return index;
            }
        }
        return -1;
    }

    /** Returns how many copies of the larger buffer cross the network if each member sends each other one block. */
    static double flatCopies(CallShape call) {
        int members = call.members();
        return call.hosts().stream()
                .mapToDouble(host -> (double) host.size() * (members - host.size()) / members)
                .sum();
    }

    /** Estimates what a flat algorithm puts on the network, if all members send its bytes, evenly to all their peers. */
    static double networkBytes(CallShape call, Cost flat) {
        return flatCopies(call) * flat.bytes() * call.members() / (call.members() - 1);
    }

    /** Queues the transfers by which the leaders of a host give their shares of a chunk of the result to all on it. */
    static void queueSpreading(
            Call call, AlgorithmContext member, List<Integer> host, int leaders, long chunkLength, long chunk) {
        int self = member.rank();
        for (int leader = 0; leader < leaders; leader++) {
            long start = Chunks.start(call.count(), chunkLength, chunk, leader, leaders);
            long length = Chunks.start(call.count(), chunkLength, chunk, leader + 1, leaders) - start;
            if (host.get(leader) == self) {
                queueSendToHost(member, host, call.destination(), call.destinationOffset() + start, length);
            } else {
                receive(member, call.destination(), call.destinationOffset() + start, length, host.get(leader));
            }
        }
    }

    static void queueSendToHost(AlgorithmContext member, List<Integer> host, Buffer source, long offset, long count) {
        for (int index = 0; index < host.size(); index++) {
            if (host.get(index) != member.rank()) {
                send(member, source, offset, count, host.get(index));
            }
        }
    }

    /** Queues a send, unless it is empty. */
    static void send(AlgorithmContext member, Buffer source, long offset, long count, int peer) {
        if (count > 0) {
            member.batch().send(source, offset, count, peer);
        }
    }

    /** Queues a receive, unless it is empty. */
    static void receive(AlgorithmContext member, Buffer destination, long offset, long count, int peer) {
        if (count > 0) {
            member.batch().receive(destination, offset, count, peer);
        }
    }
}

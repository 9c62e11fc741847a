package dev.muster.context;

import dev.muster.Operations;
import dev.muster.collective.Batch;
import dev.muster.context.Sharding.Chunk;
import dev.muster.mapping.ContextSettings.AllGather;
import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;

/**
 * An all-gather of shards into the order of their sequence. With each {@link AllGather} method, a member receives every
 * other shard exactly once.
 */
final class ShardGatherer implements AutoCloseable {
    private final Operations group;
    private final LocalOperations local;
    private final AllGather method;
    private final ContextScratch staging;
    private final long[] counts;
    private final Batch batch = new Batch();

    ShardGatherer(Operations group, LocalOperations local, AllGather method, ContextScratch staging) {
        this.group = group;
        this.local = local;
        this.method = method;
        this.staging = staging;
        counts = new long[group.size()];
    }

    void gather(Sharding sharding, StepLayout layout, Buffer shard, Buffer whole) {
        for (int member = 0; member < counts.length; member++) {
            counts[member] = layout.count(sharding.length(member));
        }
        boolean shardsLieBackToBack =
                group.size() == 1 || (layout.outer() == 1 && sharding.chunks().size() == group.size());
        if (shardsLieBackToBack) {
            allGather(shard, whole);
            return;
        }
        Buffer blocks = staging.take(shard.type(), layout.count(sharding.length()));
        allGather(shard, blocks);
        SequenceView destination = new SequenceView(whole, 0, sharding.length(), layout);
        long offset = 0;
        for (int member = 0; member < counts.length; member++) {
            SequenceView block = new SequenceView(blocks, offset, sharding.length(member), layout);
            for (Chunk chunk : sharding.chunks(member)) {
                block.copy(chunk.shardOffset(), destination, chunk.start(), chunk.length(), local);
            }
            offset += counts[member];
        }
    }

    private void allGather(Buffer own, Buffer blocks) {
        switch (method) {
            case COLLECTIVE -> group.allGather(own, blocks, counts);
            case LIST -> broadcastEach(own, blocks);
            case P2P -> sendToAll(own, blocks);
        }
    }

    private void broadcastEach(Buffer own, Buffer blocks) {
        long offset = 0;
        for (int member = 0; member < counts.length; member++) {
            group.broadcast(own, 0, blocks, offset, counts[member], member);
            offset += counts[member];
        }
    }

    private void sendToAll(Buffer own, Buffer blocks) {
        batch.clear();
        long offset = 0;
        for (int member = 0; member < counts.length; member++) {
            batch.send(own, 0, counts[group.rank()], member).receive(blocks, offset, counts[member], member);
            offset += counts[member];
        }
        group.exchange(batch);
    }

    @Override
    public void close() {
        staging.close();
    }
}

package dev.muster.context;

import dev.muster.Communicator;
import dev.muster.Operations;
import dev.muster.context.HaloExchange.Side;
import dev.muster.context.Sharding.Chunk;
import dev.muster.mapping.ContextSettings;
import dev.muster.memory.Buffer;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.MemoryKind;
import java.util.List;
import java.util.function.Supplier;

/**
 * The calls that move steps of a sequence, on any kind of memory and with elements of any type. Through a {@link
 * ContextParallel} a call has finished when it returns; through {@link ContextParallel#on} it has only been enqueued.
 *
 * <p>All members make the same calls in the same order, with equal shardings, layouts and widths. Each buffer holds
 * exactly what the call needs, and none that is written overlaps another. A refused argument is an {@link
 * IllegalArgumentException} and fails nothing; otherwise calls fail as those of the communicator do. Scratch memory
 * grows to fit the largest call, and after that no call allocates a buffer. One thread makes calls at a time: a second
 * gets an {@link IllegalStateException}.
 */
public sealed class ContextOperations permits ContextParallel {
    final ShardGatherer gatherer;
    final CallGuard guard;
    private final Communicator group;
    private final LocalOperations local;
    private final MemoryKind kind;
    private final HaloExchange halos;

    ContextOperations(
            Communicator group,
            Operations calls,
            Device device,
            LocalOperations local,
            ContextSettings settings,
            CallGuard guard) {
        this.group = group;
        this.local = local;
        this.guard = guard;
        kind = device.kind();
        boolean enqueued = local instanceof DeviceStream;
        Supplier<ContextScratch> scratch = () -> new ContextScratch(device, enqueued);
        gatherer = new ShardGatherer(calls, local, settings.allGather(), scratch.get());
        halos = new HaloExchange(calls, local, settings.halo(), scratch);
    }

    /** Returns this member's rank within the group. */
    public final int rank() {
        return group.rank();
    }

    /** Returns the number of members. With one, context parallelism is off and every call still works. */
    public final int size() {
        return group.size();
    }

    /** Copies this member's steps of a whole tensor to its shard. No other member takes part. */
    public final void split(Sharding sharding, StepLayout layout, Buffer whole, Buffer shard) {
        try (CallGuard _ = guard.enter()) {
            long steps = ownSteps(sharding);
            new BufferChecks(kind, whole.type())
                    .reads("the whole sequence", whole, layout.count(sharding.length()))
                    .writes("the shard", shard, layout.count(steps));
            SequenceView source = new SequenceView(whole, 0, sharding.length(), layout);
            SequenceView destination = new SequenceView(shard, 0, steps, layout);
            for (Chunk chunk : sharding.chunks(rank())) {
                source.copy(chunk.start(), destination, chunk.shardOffset(), chunk.length(), local);
            }
        }
    }

    /** Gives every member the whole tensor, in the order of the sequence: the inverse of {@link #split}. */
    public final void gather(Sharding sharding, StepLayout layout, Buffer shard, Buffer whole) {
        try (CallGuard _ = guard.enter()) {
            readingShard(sharding, layout, shard)
                    .writes("the whole sequence", whole, layout.count(sharding.length()))
                    .runOn(group, () -> gatherer.gather(sharding, layout, shard, whole));
        }
    }

    /**
     * Gives each of this member's chunks the steps before it, as {@link #halos} does: all that a causal layer needs.
     */
    public final void leftHalo(Sharding sharding, StepLayout layout, Buffer shard, long steps, Buffer left) {
        exchange(sharding, layout, shard, List.of(new Side(true, steps, left)));
    }

    /** Gives each of this member's chunks the steps after it, as {@link #halos} does. */
    public final void rightHalo(Sharding sharding, StepLayout layout, Buffer shard, long steps, Buffer right) {
        exchange(sharding, layout, shard, List.of(new Side(false, steps, right)));
    }

    /**
     * Gives each of this member's chunks the steps before and after it, from however many members hold them. A halo has
     * the shard's layout and its steps are in the order of the sequence; a buffer holds one for each chunk, back to
     * back.
     *
     * <p>A halo is zero beyond the packed sequence of the chunk's nearest step, and so beyond both ends of the whole.
     * The halos of an empty chunk are all zero.
     */
    public final void halos(
            Sharding sharding,
            StepLayout layout,
            Buffer shard,
            long leftSteps,
            Buffer left,
            long rightSteps,
            Buffer right) {
        exchange(sharding, layout, shard, List.of(new Side(true, leftSteps, left), new Side(false, rightSteps, right)));
    }

    private void exchange(Sharding sharding, StepLayout layout, Buffer shard, List<Side> sides) {
        try (CallGuard _ = guard.enter()) {
            BufferChecks checks = readingShard(sharding, layout, shard);
            for (Side side : sides) {
                if (side.steps() < 0) {
                    throw new IllegalArgumentException("a halo has 0 steps or more, but was given " + side.steps());
                }
                long count = Math.multiplyExact(
                        layout.count(side.steps()), sharding.chunks(rank()).size());
                checks.writes(side.isLeft() ? "the left halo" : "the right halo", side.buffer(), count);
            }
            checks.runOn(group, () -> halos.exchange(sharding, layout, shard, sides));
        }
    }

    /**
     * The exchange of a scan, for an engine that does the arithmetic itself, as it must on a GPU. It reduces each of
     * its {@linkplain Sharding#spans() spans} to a summary, such as one transition and one offset. It then gets the
     * summaries of all spans, and composes those that come before its own in the same sequence into its starting state.
     *
     * @param summaryCount the number of elements in one summary
     * @param own a summary for each of this member's spans, in the order of the sequence
     * @param all the destination of a summary for each span, in the order of the sequence
     */
    public final void gatherSummaries(Sharding sharding, long summaryCount, Buffer own, Buffer all) {
        try (CallGuard _ = guard.enter()) {
            Sharding summaries = sharding.ofSpans(_ -> true);
            StepLayout layout = StepLayout.rows(summaryCount);
            new BufferChecks(kind, own.type())
                    .reads("this member's summaries", own, layout.count(ownSteps(summaries)))
                    .writes("all summaries", all, layout.count(summaries.length()))
                    .runOn(group, () -> gatherer.gather(summaries, layout, own, all));
        }
    }

    private BufferChecks readingShard(Sharding sharding, StepLayout layout, Buffer shard) {
        return new BufferChecks(kind, shard.type()).reads("the shard", shard, layout.count(ownSteps(sharding)));
    }

    private long ownSteps(Sharding sharding) {
        checkMembers(sharding);
        return sharding.length(rank());
    }

    final void checkMembers(Sharding sharding) {
        if (sharding.memberCount() != size()) {
            throw new IllegalArgumentException("the sharding is for " + sharding.memberCount()
                    + " members, but the group has " + size() + "; make it with the group's size()");
        }
    }

    final void release() {
        gatherer.close();
        halos.close();
    }
}

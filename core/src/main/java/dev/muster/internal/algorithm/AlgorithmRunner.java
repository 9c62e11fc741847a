package dev.muster.internal.algorithm;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.Operation;
import dev.muster.internal.backend.CallSignature;
import dev.muster.internal.memory.SplitReduction;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.ReduceOp;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs the selected algorithm for one member of a group, and owns what that needs: the batch, the scratch memory and the
 * recent choices. One thread uses it at a time.
 */
public final class AlgorithmRunner implements AutoCloseable {
    /** An engine repeats a few shapes, so remembering so many choices keeps calls from allocating. */
    private static final int REMEMBERED_CHOICES = 16;

    private final int self;
    private final int size;
    private final AlgorithmSelector selector;
    private final List<List<Integer>> hosts;
    private final @Nullable Collective onHost;
    private final Scratch scratch;
    private final List<Choice> choices = new ArrayList<>();
    private int oldestChoice;
    private @Nullable Execution execution;

    private record Shape(
            Operation operation,
            DataType type,
            ReduceOp reduceOp,
            int members,
            boolean isUneven,
            long count,
            List<List<Integer>> hosts)
            implements CallShape {}

    private record Choice(Shape shape, CollectiveAlgorithm algorithm) {}

    /**
     * Creates a member's runner.
     *
     * @param hosts see {@link CallShape#hosts}
     * @param onHost the backend among the members of this member's host, if it has others; it stays the caller's
     */
    public AlgorithmRunner(
            int self,
            int size,
            Device device,
            AlgorithmSelector selector,
            List<List<Integer>> hosts,
            @Nullable Collective onHost) {
        this.self = self;
        this.size = size;
        this.selector = selector;
        this.hosts = hosts;
        this.onHost = onHost;
        scratch = new Scratch(device);
    }

    /** Returns whether the members of each host can combine their data in shared memory. */
    public boolean hasTwoLevels() {
        return !hosts.isEmpty();
    }

    /** Returns whether an algorithm that the user has named applies to a call. */
    boolean isNamedFor(Call call) {
        return selector.named().contains(choose(call).algorithm());
    }

    /** Performs a call by exchanges on {@code transport}, and returns the name of the algorithm that did. */
    public String run(Call call, Collective transport) {
        if (size == 1) {
            SoloCollective.copy(call);
            return "copy";
        }
        Choice choice = choose(call);
        if (execution == null) {
            execution = new Execution(call, transport, choice.shape());
        }
        execution.run(choice, call, transport);
        return choice.algorithm().name();
    }

    private Choice choose(Call call) {
        long count = switch (call.operation()) {
            case ALL_REDUCE, REDUCE, BROADCAST -> call.count();
            default -> call.isUneven() ? CallSignature.countOf(call, size) : call.count() * size;
        };
        for (int i = 0; i < choices.size(); i++) {
            Shape known = choices.get(i).shape();
            if (known.count() == count
                    && known.operation() == call.operation()
                    && known.type() == call.type()
                    && known.reduceOp() == call.reduceOp()
                    && known.isUneven() == call.isUneven()) {
                return choices.get(i);
            }
        }
        Shape shape = new Shape(call.operation(), call.type(), call.reduceOp(), size, call.isUneven(), count, hosts);
        Choice choice = new Choice(shape, selector.select(shape));
        if (choices.size() < REMEMBERED_CHOICES) {
            choices.add(choice);
        } else {
            choices.set(oldestChoice, choice);
            oldestChoice = (oldestChoice + 1) % REMEMBERED_CHOICES;
        }
        return choice;
    }

    @Override
    public void close() {
        scratch.close();
    }

    /** The context of the call that is running. It is used again for each call. */
    private final class Execution implements AlgorithmContext {
        private final Batch batch = new Batch();
        private final Batch other = new Batch();
        private final List<Integer> ownHost =
                hosts.isEmpty() ? List.of() : hosts.get(TwoLevelAlgorithm.hostOf(hosts, self));
        private Call call;
        private Collective transport;
        private CallShape shape;

        /** Whether the backend has seen the call. One that compares the members' calls does so in a call's first exchange. */
        private boolean announced;

        Execution(Call call, Collective transport, CallShape shape) {
            this.call = call;
            this.transport = transport;
            this.shape = shape;
        }

        void run(Choice choice, Call call, Collective transport) {
            this.call = call;
            this.transport = transport;
            shape = choice.shape();
            announced = false;
            try {
                choice.algorithm().run(call, this);
                if (batch.size() > 0) {
                    throw new IllegalStateException("the algorithm '"
                            + choice.algorithm().name() + "' ended without exchanging " + batch.get(0));
                }
                announce();
            } finally {
                batch.clear();
                other.clear();
            }
        }

        private void announce() {
            if (!announced) {
                announced = true;
                transport.exchange(call, other.clear());
            }
        }

        @Override
        public int rank() {
            return self;
        }

        @Override
        public CallShape shape() {
            return shape;
        }

        @Override
        public Batch batch() {
            return batch;
        }

        @Override
        public void start() {
            if (batch.size() > 0) {
                checkBatch();
                transport.start(call, batch);
            }
        }

        @Override
        public void exchange() {
            if (batch.size() > 0) {
                checkBatch();
                announced = true;
                transport.exchange(call, batch);
                batch.clear();
            }
        }

        /** A researcher's slip must not reach a backend, which trusts its batches and may hold raw addresses. */
        private void checkBatch() {
            for (int i = 0; i < batch.size(); i++) {
                Batch.Transfer transfer = batch.get(i);
                transfer.buffer().checkRange(transfer.offset(), transfer.count());
                if (transfer.peer() == self || transfer.peer() < 0 || transfer.peer() >= size) {
                    throw new IllegalArgumentException(transfer + " names no peer of member " + self);
                }
            }
        }

        /**
         * The call is announced first. Otherwise this member could wait in shared memory for a neighbour that has made
         * another call and waits on the network, and neither backend would see both.
         */
        @Override
        public void exchangeOnHost() {
            if (batch.size() == 0) {
                return;
            }
            announce();
            other.clear();
            for (int i = 0; i < batch.size(); i++) {
                Batch.Transfer transfer = batch.get(i);
                int peer = TwoLevelAlgorithm.indexOn(ownHost, transfer.peer());
                if (peer < 0 || transfer.peer() == self) {
                    throw new IllegalArgumentException(transfer + " names no peer on the host of member " + self);
                }
                if (transfer.isSend()) {
                    other.send(transfer.buffer(), transfer.offset(), transfer.count(), peer);
                } else {
                    other.receive(transfer.buffer(), transfer.offset(), transfer.count(), peer);
                }
            }
            Objects.requireNonNull(onHost).exchange(call, other);
            batch.clear();
        }

        @Override
        public Buffer scratch(DataType type, long count) {
            return scratch.as(type, count);
        }

        @Override
        public void reduce(Buffer parts, long partsOffset, long sourceOffset, long destinationOffset, long count) {
            LocalOperations local = call.local();
            if (local instanceof SplitReduction split) {
                split.reduce(
                        parts,
                        partsOffset,
                        size,
                        self,
                        call.source(),
                        sourceOffset,
                        call.destination(),
                        destinationOffset,
                        count,
                        call.reduceOp());
            } else {
                local.copy(call.source(), sourceOffset, parts, partsOffset + self * count, count);
                local.reduce(parts, partsOffset, size, call.destination(), destinationOffset, count, call.reduceOp());
            }
        }
    }
}

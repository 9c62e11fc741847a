package dev.muster.testkit.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.collective.AlgorithmContext;
import dev.muster.collective.Batch;
import dev.muster.collective.CallShape;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Counts the cost of a call without moving any data. It records the batches of each member in turn, and then plays them
 * in steps in which a send completes only together with its receive.
 */
final class DryRun {
    private final Buffer source;
    private final Buffer destination;
    private MemorySegment scratch = MemorySegment.NULL;

    /** One direction between two members, on one of the two levels. */
    private record Channel(int sender, int receiver, boolean onHost) {}

    private record Transfer(Channel channel, boolean isSend, long bytes) {}

    /** What waits in a channel: either sends or receives, since a pair of them would have met. */
    private record Waiting(Queue<Long> sends, Queue<Long> receives) {}

    DryRun(long mostElements) {
        source = Buffer.wrap(Arena.ofAuto().allocate(ValueLayout.JAVA_FLOAT, mostElements), DataType.FP32);
        destination = Buffer.wrap(Arena.ofAuto().allocate(ValueLayout.JAVA_FLOAT, mostElements), DataType.FP32);
    }

    CollectiveAlgorithm.Cost count(CollectiveAlgorithm algorithm, DryCall.Shape shape) {
        List<Queue<List<Transfer>>> batches = new ArrayList<>();
        for (int member = 0; member < shape.members(); member++) {
            Recorder recorder = new Recorder(shape, member);
            algorithm.run(new DryCall(shape, member, source, destination), recorder);
            batches.add(recorder.batches);
        }
        return new Playback(shape, batches).play();
    }

    private final class Recorder implements AlgorithmContext {
        final Queue<List<Transfer>> batches = new ArrayDeque<>();
        private final Batch batch = new Batch();
        private final CallShape shape;
        private final int self;

        Recorder(CallShape shape, int self) {
            this.shape = shape;
            this.self = self;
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
        public void start() {}

        @Override
        public void exchange() {
            record(false);
        }

        @Override
        public void exchangeOnHost() {
            record(true);
        }

        private void record(boolean onHost) {
            List<Transfer> transfers = new ArrayList<>();
            for (int i = 0; i < batch.size(); i++) {
                Batch.Transfer each = batch.get(i);
                Channel channel =
                        each.isSend() ? new Channel(self, each.peer(), onHost) : new Channel(each.peer(), self, onHost);
                transfers.add(new Transfer(
                        channel,
                        each.isSend(),
                        each.count() * each.buffer().type().bytes()));
            }
            if (!transfers.isEmpty()) {
                batches.add(transfers);
            }
            batch.clear();
        }

        @Override
        public Buffer scratch(DataType type, long count) {
            if (scratch.byteSize() < count * type.bytes()) {
                scratch = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG, 2 * count);
            }
            return Buffer.wrap(scratch, type);
        }

        @Override
        public void reduce(Buffer parts, long partsOffset, long sourceOffset, long destinationOffset, long count) {}
    }

    private static final class Playback {
        private final CallShape shape;
        private final List<Queue<List<Transfer>>> batches;
        private final Map<Channel, Waiting> channels = new HashMap<>();
        private final int[] unfinished;

        /** The transfers on the network that have met, and complete in the next step. */
        private final Map<Channel, List<Long>> met = new HashMap<>();

        Playback(CallShape shape, List<Queue<List<Transfer>>> batches) {
            this.shape = shape;
            this.batches = batches;
            unfinished = new int[shape.members()];
        }

        CollectiveAlgorithm.Cost play() {
            long steps = 0;
            long messages = 0;
            long bytes = 0;
            for (postBatches(); !met.isEmpty(); postBatches()) {
                // A member's sends are counted at its rank, and its receives one group size further.
                long[] peers = new long[2 * unfinished.length];
                long[] moved = new long[2 * unfinished.length];
                met.forEach((channel, sizes) -> {
                    for (int end : new int[] {channel.sender(), unfinished.length + channel.receiver()}) {
                        peers[end]++;
                        moved[end] += sizes.stream().mapToLong(Long::longValue).sum();
                        unfinished[end % unfinished.length] -= sizes.size();
                    }
                });
                met.clear();
                steps++;
                messages += LongStream.of(peers).max().orElseThrow();
                bytes += LongStream.of(moved).max().orElseThrow();
            }
            List<Integer> stuck = IntStream.range(0, unfinished.length)
                    .filter(member -> unfinished[member] > 0)
                    .boxed()
                    .toList();
            assertThat(stuck).as("the members that wait for ever in %s", shape).isEmpty();
            return new CollectiveAlgorithm.Cost(steps, messages, bytes);
        }

        /** Lets every member go on until it waits for the network. Exchanges within a host take no time. */
        private void postBatches() {
            boolean posted = true;
            while (posted) {
                posted = false;
                for (int member = 0; member < unfinished.length; member++) {
                    if (unfinished[member] == 0 && !batches.get(member).isEmpty()) {
                        List<Transfer> batch = batches.get(member).remove();
                        unfinished[member] = batch.size();
                        batch.forEach(this::post);
                        posted = true;
                    }
                }
            }
        }

        private void post(Transfer transfer) {
            Channel channel = transfer.channel();
            Waiting waiting =
                    channels.computeIfAbsent(channel, _ -> new Waiting(new ArrayDeque<>(2), new ArrayDeque<>(2)));
            Long other = (transfer.isSend() ? waiting.receives() : waiting.sends()).poll();
            if (other == null) {
                (transfer.isSend() ? waiting.sends() : waiting.receives()).add(transfer.bytes());
            } else if (other != transfer.bytes()) {
                throw new AssertionError("in " + channel + " a transfer of " + other + " bytes meets one of "
                        + transfer.bytes() + " in " + shape);
            } else if (channel.onHost()) {
                unfinished[channel.sender()]--;
                unfinished[channel.receiver()]--;
            } else {
                met.computeIfAbsent(channel, _ -> new ArrayList<>()).add(other);
            }
        }
    }
}

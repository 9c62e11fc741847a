package dev.muster.testkit.internal;

import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.LocalOperations;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Plays one member's part in the test cases of a group, and checks every byte of its memory after each. */
final class TestCaseRunner implements AutoCloseable {
    /** The elements after a buffer that a call must leave alone: more than any vector holds. */
    private static final int GUARD = 65;

    private static final long LATE_NANOS = 500_000;

    private final Communicator group;
    private final int self;
    private final Device device;
    private final DeviceStream stream;
    private final CheckedBuffer sources;
    private final CheckedBuffer destinations;

    TestCaseRunner(Rank rank, Communicator group) {
        this.group = group;
        self = group.rank();
        device = rank.device(group.kind());
        stream = device.newStream();
        sources = new CheckedBuffer(device);
        destinations = new CheckedBuffer(device);
    }

    /** Registers the memory that most test cases use, together with the peers. */
    void register() {
        DataType type = group.capabilities().types().iterator().next();
        group.register(sources.kept().viewAs(type));
        group.register(destinations.kept().viewAs(type));
    }

    /** Performs the test cases that a sequence draws from a seed, which is the same on all members. */
    void run(TestSequence sequence, long seed) {
        List<TestCase> testCases =
                sequence.testCases(new TestCaseGenerator(seed, group.size(), group.kind(), group.capabilities()));
        for (int i = 0; i < testCases.size(); i++) {
            try {
                perform(testCases.get(i));
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError(
                        "%s\non member %d of world ranks %s, in trial %d: %s"
                                .formatted(e.getMessage(), self, group.members(), i, testCases.get(i)),
                        e);
            }
        }
    }

    private void perform(TestCase testCase) {
        MemberOptions part = testCase.parts().get(self);
        Optional<DataMovement> inPlace = testCase.moveInPlace(self);
        MemberCall call =
                inPlace.map(move -> inPlaceCall(testCase, part, move)).orElseGet(() -> outOfPlaceCall(testCase, part));
        CheckedBuffer source = inPlace.isPresent() ? destinations : sources;
        List<CheckedBuffer> buffers = inPlace.isPresent() ? List.of(destinations) : List.of(sources, destinations);
        SourceData data = testCase.data();
        data.fill(
                expectedRange(source, testCase, call.sourceStart(), testCase.sourceCount(self)),
                0,
                i -> data.element(self, i));

        // On a stream nothing waits between these steps, so a call that runs out of its turn gets the wrong data.
        LocalOperations local = part.enqueued() ? stream : device;
        if (part.late()) {
            LockSupport.parkNanos(LATE_NANOS);
        }
        buffers.forEach(buffer -> buffer.upload(local));
        call.makeOn(
                part.enqueued() ? group.on(stream) : group,
                group.capabilities().types().contains(DataType.UINT8));
        buffers.forEach(buffer -> buffer.download(local));
        if (part.enqueued()) {
            group.synchronize();
            stream.synchronize();
        }

        checkDestination(testCase, call.destinationStart());
        if (inPlace.isEmpty()) {
            checkSource(testCase, call.sourceStart());
        }
        buffers.forEach(CheckedBuffer::release);
    }

    private MemberCall outOfPlaceCall(TestCase testCase, MemberOptions part) {
        long sourceEnd = part.sourceOffset() + testCase.sourceCount(self);
        long destinationEnd = part.destinationOffset() + testCase.destinationCount(self);
        Buffer source = sources.prepare(part.source(), testCase.type(), sourceEnd + GUARD, filler(0));
        Buffer destination =
                destinations.prepare(part.destination(), testCase.type(), destinationEnd + GUARD, filler(1));
        return new MemberCall(testCase, self, source, part.sourceOffset(), destination, part.destinationOffset());
    }

    private MemberCall inPlaceCall(TestCase testCase, MemberOptions part, DataMovement ownMove) {
        long sourceStart = part.destinationOffset() + ownMove.destinationPosition();
        long destinationStart = part.destinationOffset() + ownMove.sourcePosition();
        long end =
                Math.max(sourceStart + testCase.sourceCount(self), destinationStart + testCase.destinationCount(self));
        Buffer both = destinations.prepare(part.destination(), testCase.type(), end + GUARD, filler(1));
        return new MemberCall(testCase, self, both, sourceStart, both, destinationStart);
    }

    /** No two buffers have the same guards, so copying one's over another's shows. */
    private int filler(int side) {
        return 0xC1 + 2 * self + side;
    }

    private static MemorySegment expectedRange(CheckedBuffer buffer, TestCase testCase, long start, long count) {
        int size = testCase.type().bytes();
        return buffer.expected().asSlice(start * size, count * size);
    }

    private void checkDestination(TestCase testCase, long start) {
        SourceData data = testCase.data();
        List<DataMovement> arriving =
                testCase.moves().stream().filter(move -> move.to() == self).toList();
        for (DataMovement move : arriving) {
            data.fill(
                    expectedRange(destinations, testCase, start + move.destinationPosition(), move.count()),
                    move.sourcePosition(),
                    move.from() == DataMovement.EVERYONE
                            ? i -> testCase.reference().reduce(data.column(i))
                            : i -> data.element(move.from(), i));
        }
        for (long at = difference(destinations, testCase, 0);
                at >= 0;
                at = difference(destinations, testCase, at + 1)) {
            long index = at - start;
            DataMovement move = covering(arriving, index)
                    .orElseThrow(() ->
                            wrong("the call wrote outside its destination", destinations, testCase, start, index));
            long position = move.sourcePosition() + index - move.destinationPosition();
            if (move.from() != DataMovement.EVERYONE) {
                String what = "wrong copy of element " + position + " of member " + move.from();
                throw wrong(what, destinations, testCase, start, index);
            }
            long[] column = data.column(position);
            if (!testCase.reference().tolerates(column, ElementBits.read(testCase.type(), destinations.found(), at))) {
                throw wrong(
                        "wrong reduction of " + ElementBits.show(testCase.type(), column),
                        destinations,
                        testCase,
                        start,
                        index);
            }
        }
    }

    private static Optional<DataMovement> covering(List<DataMovement> moves, long index) {
        for (DataMovement move : moves) {
            if (index >= move.destinationPosition() && index < move.destinationPosition() + move.count()) {
                return Optional.of(move);
            }
        }
        return Optional.empty();
    }

    private void checkSource(TestCase testCase, long start) {
        long at = difference(sources, testCase, 0);
        if (at >= 0) {
            throw wrong("the call changed its source", sources, testCase, start, at - start);
        }
    }

    /** Returns the first element from {@code index} on that is not as expected, or -1. */
    private static long difference(CheckedBuffer buffer, TestCase testCase, long index) {
        int size = testCase.type().bytes();
        long end = buffer.expected().byteSize();
        long bytes = MemorySegment.mismatch(buffer.expected(), index * size, end, buffer.found(), index * size, end);
        return bytes < 0 ? -1 : index + bytes / size;
    }

    private static AssertionError wrong(String what, CheckedBuffer buffer, TestCase testCase, long start, long index) {
        DataType type = testCase.type();
        return new AssertionError("%s: element %d is %s, but should be %s"
                .formatted(
                        what,
                        index,
                        ElementBits.show(type, ElementBits.read(type, buffer.found(), start + index)),
                        ElementBits.show(type, ElementBits.read(type, buffer.expected(), start + index))));
    }

    @Override
    public void close() {
        stream.close();
        sources.close();
        destinations.close();
    }
}

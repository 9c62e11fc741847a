package dev.muster.testkit.internal;

import dev.muster.collective.Capabilities;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import dev.muster.testkit.internal.ReferenceReduction.Accuracy;
import dev.muster.testkit.internal.SourceData.Distribution;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Draws test cases for one group, choosing at random whatever a sequence leaves open. The same seed gives the same ones. */
final class TestCaseGenerator {
    /** More elements than a cache line or a vector has bytes, so that offsets reach every alignment. */
    private static final int OFFSETS = 67;

    private final SplittableRandom random;
    private final int size;
    private final Capabilities declared;
    private final List<BufferStorage> storages;

    /** Whose memory the members use. */
    enum Memory {
        /** Muster's on all members, which is a backend's fast path. */
        MUSTER,
        /** The same sort on all members. */
        ALIKE,
        /** Any sort for each buffer. */
        MIXED
    }

    /** How many of the members do something. */
    private enum Participation {
        NONE,
        SOME,
        ALL
    }

    TestCaseGenerator(long seed, int size, MemoryKind kind, Capabilities declared) {
        this.random = new SplittableRandom(seed);
        this.size = size;
        this.declared = declared;
        storages = BufferStorage.of(kind);
    }

    int size() {
        return size;
    }

    List<DataType> types() {
        return List.copyOf(declared.types());
    }

    List<ReduceOp> reductions() {
        return List.copyOf(declared.reductions());
    }

    /** Returns the forms that the backend's declarations allow. */
    List<CallForm> forms() {
        return List.of(CallForm.values()).stream()
                .filter(form -> !form.reduces() || !declared.reductions().isEmpty())
                .toList();
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Returns a count of up to about {@code 2^bits}, with every order of magnitude equally likely. */
    long count(int bits) {
        return random.nextLong(1L << random.nextInt(1, bits + 1)) + 1;
    }

    /** Starts a test case in which no block has more than {@code count} elements, and one has that many. */
    Builder testCase(CallForm form, DataType type, long count) {
        return new Builder(form, type, count);
    }

    /** A trial, some of whose choices a sequence may make. */
    final class Builder {
        private final CallForm form;
        private final DataType type;
        private final long count;
        private ReduceOp op = declared.reductions().isEmpty() ? ReduceOp.SUM : oneOf(reductions());
        private Memory memory = oneOf(List.of(Memory.values()));
        private Participation inPlace = oneOf(List.of(Participation.values()));
        private Accuracy accuracy;
        private Distribution distribution;
        private DataMovement.Counts counts;
        private int lateMember = -1;

        private Builder(CallForm form, DataType type, long count) {
            this.form = form;
            this.type = type;
            this.count = count;
            accuracy = Accuracy.of(declared, type);
            distribution =
                    accuracy == Accuracy.EXACT || !form.reduces() ? Distribution.UNRESTRICTED : Distribution.MODERATE;
            counts = form.isUneven() ? unevenCounts(count) : (_, _) -> count;
        }

        Builder reducing(ReduceOp op) {
            this.op = op;
            return this;
        }

        /** Sums data whose result the property under test fixes to the bit. */
        Builder summingExactly(Distribution distribution) {
            this.distribution = distribution;
            accuracy = Accuracy.EXACT;
            return reducing(ReduceOp.SUM);
        }

        Builder in(Memory memory) {
            this.memory = memory;
            return this;
        }

        Builder inPlace(boolean all) {
            inPlace = all ? Participation.ALL : Participation.NONE;
            return this;
        }

        Builder counts(DataMovement.Counts counts) {
            this.counts = counts;
            return this;
        }

        Builder late(int member) {
            lateMember = member;
            return this;
        }

        TestCase build() {
            int root = random.nextInt(size);
            List<DataMovement> moves =
                    form.isPointToPoint() ? transfers(form, count) : DataMovement.of(form, size, root, counts);
            SourceData data = new SourceData(distribution, type, size, random.nextLong());
            Participation enqueued = oneOf(List.of(Participation.values()));
            BufferStorage common = memory == Memory.MUSTER ? BufferStorage.MUSTER : storage(BufferStorage::isWritable);
            List<MemberOptions> parts = IntStream.range(0, size)
                    .mapToObj(member -> part(member, common, enqueued))
                    .toList();
            return new TestCase(form, count, root, moves, data, new ReferenceReduction(type, op, accuracy), parts);
        }

        private MemberOptions part(int member, BufferStorage common, Participation enqueued) {
            BufferStorage source = memory == Memory.MIXED ? storage(_ -> true) : common;
            BufferStorage destination = memory == Memory.MIXED ? storage(BufferStorage::isWritable) : common;
            return new MemberOptions(
                    source,
                    offset(),
                    destination,
                    offset(),
                    form.allowsInPlace() && includes(inPlace),
                    random.nextBoolean(),
                    source != BufferStorage.CONFINED && destination != BufferStorage.CONFINED && includes(enqueued),
                    member == lateMember);
        }
    }

    private BufferStorage storage(Predicate<BufferStorage> suitable) {
        return oneOf(storages.stream().filter(suitable).toList());
    }

    private boolean includes(Participation share) {
        return share == Participation.ALL || (share == Participation.SOME && random.nextBoolean());
    }

    private int offset() {
        return random.nextInt(4) == 0 ? 0 : random.nextInt(OFFSETS);
    }

    private long upTo(long count) {
        return switch (random.nextInt(4)) {
            case 0 -> 0;
            case 1 -> count;
            default -> random.nextLong(count + 1);
        };
    }

    private DataMovement.Counts unevenCounts(long count) {
        long[] counts =
                IntStream.range(0, size * size).mapToLong(_ -> upTo(count)).toArray();
        counts[random.nextInt(size)] = count;
        return (from, to) -> counts[from * size + to];
    }

    /**
     * Draws sends in an order in which they could also run one by one. A pair often gets several in a row; sends share
     * memory, and receives may have a gap between them.
     */
    private List<DataMovement> transfers(CallForm form, long count) {
        List<DataMovement> moves = new ArrayList<>();
        long[] filled = new long[size];
        int peers = form == CallForm.BATCH ? size : size - 1;
        for (int pair = 0; pair < 2 * peers; pair++) {
            int from = random.nextInt(size);
            int to = (from + 1 + random.nextInt(peers)) % size;
            for (int left = random.nextInt(1, 4); left > 0; left--) {
                long length = moves.isEmpty() ? count : upTo(count);
                moves.add(new DataMovement(from, random.nextLong(count + 1), to, filled[to], length));
                filled[to] += length + random.nextInt(2);
            }
        }
        return moves;
    }
}

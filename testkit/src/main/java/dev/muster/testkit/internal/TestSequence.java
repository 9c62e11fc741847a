package dev.muster.testkit.internal;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.testkit.internal.SourceData.Distribution;
import dev.muster.testkit.internal.TestCaseGenerator.Memory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.LongStream;

/** A series of test cases that aims at one rule, for a group of any size. */
public final class TestSequence {
    /** Up to this size a sweep tries every form at each count; above it, all-reduce and one other. */
    private static final long CHEAP_BYTES = 4 << 10;

    private static final long SMALLEST_THRESHOLD_BYTES = 16;

    private final BiConsumer<TestCaseGenerator, List<TestCaseGenerator.Builder>> definition;

    private TestSequence(BiConsumer<TestCaseGenerator, List<TestCaseGenerator.Builder>> definition) {
        this.definition = definition;
    }

    List<TestCase> testCases(TestCaseGenerator generator) {
        List<TestCaseGenerator.Builder> requests = new ArrayList<>();
        definition.accept(generator, requests);
        return requests.stream().map(TestCaseGenerator.Builder::build).toList();
    }

    /** Tries forms with every declared type and reduction, and with counts of 0, 1 and odd ones. */
    public static TestSequence covering(CallForm... forms) {
        return new TestSequence((generator, testCases) -> {
            for (CallForm form : forms) {
                for (DataType type : generator.types()) {
                    for (ReduceOp op : form.reduces() ? generator.reductions() : List.of(ReduceOp.SUM)) {
                        // Enough elements for every style of data, and more than one vector of them.
                        testCases.add(generator
                                .testCase(form, type, (generator.count(12) + 64) | 1)
                                .reducing(op));
                    }
                    testCases.add(generator.testCase(form, type, generator.count(4)));
                }
                testCases.add(generator.testCase(form, generator.oneOf(generator.types()), 0));
                testCases.add(generator.testCase(form, generator.oneOf(generator.types()), 1));
            }
        });
    }

    /** Tries every form with no elements at all, and the uneven ones with elements for a single member. */
    public static TestSequence emptyBlocks() {
        return new TestSequence((generator, testCases) -> {
            for (CallForm form : generator.forms()) {
                DataType type = generator.oneOf(generator.types());
                testCases.add(generator.testCase(form, type, 0));
                for (int member = 0; form.isUneven() && member < generator.size(); member++) {
                    int only = member;
                    testCases.add(generator.testCase(form, type, 3).counts((_, to) -> to == only ? 3 : 0));
                }
            }
        });
    }

    /** Tries every form that can work in place, in Muster's memory and in any. */
    public static TestSequence inPlace() {
        return new TestSequence((generator, testCases) -> {
            for (CallForm form :
                    generator.forms().stream().filter(CallForm::allowsInPlace).toList()) {
                for (Memory memory : Memory.values()) {
                    testCases.add(generator
                            .testCase(form, generator.oneOf(generator.types()), generator.count(14))
                            .in(memory)
                            .inPlace(true));
                }
            }
        });
    }

    /** Tries every form with a different sort of memory for each buffer. */
    public static TestSequence mixedMemory() {
        return new TestSequence((generator, testCases) -> {
            for (CallForm form : generator.forms()) {
                for (int bits = 6; bits <= 15; bits += 3) {
                    testCases.add(generator
                            .testCase(form, generator.oneOf(generator.types()), generator.count(bits))
                            .in(Memory.MIXED));
                }
            }
        });
    }

    /** Changes the operation and the size with every call, while one member is always late. */
    public static TestSequence alternating() {
        return new TestSequence((generator, testCases) -> {
            int slow = (int) (generator.count(8) % generator.size());
            for (int call = 0; call < 60; call++) {
                long count = call % 2 == 0 ? generator.count(4) : 1000 + generator.count(13);
                testCases.add(generator
                        .testCase(generator.oneOf(generator.forms()), generator.oneOf(generator.types()), count)
                        .late(slow));
            }
        });
    }

    /**
     * Leaves everything to chance. Half of the sizes are next to a likely threshold, and now and then a member is late.
     *
     * @param largestBytes about the most that a member's buffer holds; at least 64 for each member
     */
    public static TestSequence random(int calls, long largestBytes) {
        return new TestSequence((generator, testCases) -> {
            List<Long> thresholds = List.copyOf(likelyThresholds(generator.size(), largestBytes));
            for (int call = 0; call < calls; call++) {
                CallForm form = generator.oneOf(generator.forms());
                DataType type = generator.oneOf(generator.types());
                long most = largestBytes / form.blocks(generator.size());
                long bytes = call % 2 == 0
                        ? generator.oneOf(thresholds)
                        : generator.count(Long.numberOfTrailingZeros(Long.highestOneBit(most)));
                long count = Math.min(bytes, most) / type.bytes() + generator.oneOf(List.of(-1, 0, 1));
                TestCaseGenerator.Builder testCase = generator.testCase(form, type, Math.max(0, count));
                testCases.add(call % 64 == 1 ? testCase.late((int) (generator.count(8) % generator.size())) : testCase);
            }
        });
    }

    /** Sums a large number, 1 and the large number negated, at many sizes and offsets. */
    public static TestSequence cancelling() {
        return exactSums(Distribution.CANCELLING, type -> type == DataType.FP32 || type == DataType.FP64);
    }

    /** Sums 16-bit numbers whose total fp32 holds exactly in any order, and the 16-bit type does not. */
    public static TestSequence absorbing() {
        return exactSums(Distribution.ABSORBING, ElementBits::isHalf);
    }

    private static TestSequence exactSums(Distribution distribution, Predicate<DataType> types) {
        return new TestSequence((generator, testCases) -> {
            for (DataType type : generator.types().stream().filter(types).toList()) {
                for (CallForm form :
                        generator.forms().stream().filter(CallForm::reduces).toList()) {
                    for (int bits = 2; bits <= 14; bits += 3) {
                        testCases.add(generator
                                .testCase(form, type, (1L << bits) + generator.count(bits))
                                .summingExactly(distribution));
                    }
                }
            }
        });
    }

    /**
     * Tries the counts just below, at and just above each size where a backend is likely to change its ways: powers of
     * two, those divided by the group's size or by one less, and those times the group's size.
     *
     * @param named a backend's own thresholds for a size of group, which are tried with every form however large
     */
    public static TestSequence sweep(long largestBytes, IntFunction<? extends Collection<Long>> named) {
        return new TestSequence((generator, testCases) -> {
            for (long bytes : likelyThresholds(generator.size(), largestBytes)) {
                List<CallForm> forms = generator.forms().stream()
                        .filter(form -> bytes * form.blocks(generator.size()) <= largestBytes)
                        .toList();
                for (CallForm form : bytes <= CHEAP_BYTES ? forms : List.of(generator.oneOf(forms))) {
                    around(generator, form, bytes).forEach(testCases::add);
                }
                if (forms.contains(CallForm.ALL_REDUCE)) {
                    around(generator, CallForm.ALL_REDUCE, bytes)
                            .forEach(testCase -> testCases.add(testCase.in(Memory.MUSTER)));
                }
            }
            for (long bytes : new TreeSet<>(named.apply(generator.size()))) {
                for (CallForm form : generator.forms()) {
                    around(generator, form, bytes).forEach(testCase -> testCases.add(testCase.in(Memory.MUSTER)));
                    around(generator, form, bytes).forEach(testCase -> testCases.add(testCase.in(Memory.MIXED)));
                }
            }
        });
    }

    private static Set<Long> likelyThresholds(int size, long largestBytes) {
        SortedSet<Long> sizes = new TreeSet<>();
        for (long power = SMALLEST_THRESHOLD_BYTES; power <= largestBytes; power *= 2) {
            sizes.addAll(List.of(power, power / size, power / Math.max(1, size - 1), power * size));
        }
        return sizes.subSet(SMALLEST_THRESHOLD_BYTES, largestBytes + 1);
    }

    private static List<TestCaseGenerator.Builder> around(TestCaseGenerator generator, CallForm form, long bytes) {
        DataType type = generator.oneOf(generator.types());
        long count = bytes / type.bytes();
        return LongStream.rangeClosed(Math.max(0, count - 1), count + 1)
                .mapToObj(near -> generator.testCase(form, type, near))
                .toList();
    }
}

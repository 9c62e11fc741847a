package dev.muster.testkit.internal;

import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.testkit.internal.Data.Flavor;
import dev.muster.testkit.internal.Draw.Memory;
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

/** A series of trials that aims at one rule, for a group of any size. */
public final class Script {
    /** Up to this size a sweep tries every form at each count; above it, all-reduce and one other. */
    private static final long CHEAP_BYTES = 4 << 10;

    private static final long SMALLEST_THRESHOLD_BYTES = 16;

    private final BiConsumer<Draw, List<Draw.Request>> author;

    private Script(BiConsumer<Draw, List<Draw.Request>> author) {
        this.author = author;
    }

    List<Trial> trials(Draw draw) {
        List<Draw.Request> requests = new ArrayList<>();
        author.accept(draw, requests);
        return requests.stream().map(Draw.Request::draw).toList();
    }

    /** Tries forms with every declared type and reduction, and with counts of 0, 1 and odd ones. */
    public static Script covering(Form... forms) {
        return new Script((draw, trials) -> {
            for (Form form : forms) {
                for (DataType type : draw.types()) {
                    for (ReduceOp op : form.reduces() ? draw.reductions() : List.of(ReduceOp.SUM)) {
                        // Enough elements for every style of data, and more than one vector of them.
                        trials.add(draw.trial(form, type, (draw.count(12) + 64) | 1)
                                .reducing(op));
                    }
                    trials.add(draw.trial(form, type, draw.count(4)));
                }
                trials.add(draw.trial(form, draw.oneOf(draw.types()), 0));
                trials.add(draw.trial(form, draw.oneOf(draw.types()), 1));
            }
        });
    }

    /** Tries every form with no elements at all, and the uneven ones with elements for a single member. */
    public static Script emptyBlocks() {
        return new Script((draw, trials) -> {
            for (Form form : draw.forms()) {
                DataType type = draw.oneOf(draw.types());
                trials.add(draw.trial(form, type, 0));
                for (int member = 0; form.isUneven() && member < draw.size(); member++) {
                    int only = member;
                    trials.add(draw.trial(form, type, 3).counts((_, to) -> to == only ? 3 : 0));
                }
            }
        });
    }

    /** Tries every form that can work in place, in Muster's memory and in any. */
    public static Script inPlace() {
        return new Script((draw, trials) -> {
            for (Form form : draw.forms().stream().filter(Form::allowsInPlace).toList()) {
                for (Memory memory : Memory.values()) {
                    trials.add(draw.trial(form, draw.oneOf(draw.types()), draw.count(14))
                            .in(memory)
                            .inPlace(true));
                }
            }
        });
    }

    /** Tries every form with a different sort of memory for each buffer. */
    public static Script mixedMemory() {
        return new Script((draw, trials) -> {
            for (Form form : draw.forms()) {
                for (int bits = 6; bits <= 15; bits += 3) {
                    trials.add(draw.trial(form, draw.oneOf(draw.types()), draw.count(bits))
                            .in(Memory.MIXED));
                }
            }
        });
    }

    /** Changes the operation and the size with every call, while one member is always late. */
    public static Script alternating() {
        return new Script((draw, trials) -> {
            int slow = (int) (draw.count(8) % draw.size());
            for (int call = 0; call < 60; call++) {
                long count = call % 2 == 0 ? draw.count(4) : 1000 + draw.count(13);
                trials.add(draw.trial(draw.oneOf(draw.forms()), draw.oneOf(draw.types()), count)
                        .late(slow));
            }
        });
    }

    /**
     * Leaves everything to chance. Half of the sizes are next to a likely threshold, and now and then a member is late.
     *
     * @param largestBytes about the most that a member's buffer holds; at least 64 for each member
     */
    public static Script random(int calls, long largestBytes) {
        return new Script((draw, trials) -> {
            List<Long> thresholds = List.copyOf(likelyThresholds(draw.size(), largestBytes));
            for (int call = 0; call < calls; call++) {
                Form form = draw.oneOf(draw.forms());
                DataType type = draw.oneOf(draw.types());
                long most = largestBytes / form.blocks(draw.size());
                long bytes = call % 2 == 0
                        ? draw.oneOf(thresholds)
                        : draw.count(Long.numberOfTrailingZeros(Long.highestOneBit(most)));
                long count = Math.min(bytes, most) / type.bytes() + draw.oneOf(List.of(-1, 0, 1));
                Draw.Request trial = draw.trial(form, type, Math.max(0, count));
                trials.add(call % 64 == 1 ? trial.late((int) (draw.count(8) % draw.size())) : trial);
            }
        });
    }

    /** Sums a large number, 1 and the large number negated, at many sizes and offsets. */
    public static Script cancelling() {
        return exactSums(Flavor.CANCELLING, type -> type == DataType.FP32 || type == DataType.FP64);
    }

    /** Sums 16-bit numbers whose total fp32 holds exactly in any order, and the 16-bit type does not. */
    public static Script absorbing() {
        return exactSums(Flavor.ABSORBING, Elements::isHalf);
    }

    private static Script exactSums(Flavor flavor, Predicate<DataType> types) {
        return new Script((draw, trials) -> {
            for (DataType type : draw.types().stream().filter(types).toList()) {
                for (Form form : draw.forms().stream().filter(Form::reduces).toList()) {
                    for (int bits = 2; bits <= 14; bits += 3) {
                        trials.add(draw.trial(form, type, (1L << bits) + draw.count(bits))
                                .summingExactly(flavor));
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
    public static Script sweep(long largestBytes, IntFunction<? extends Collection<Long>> named) {
        return new Script((draw, trials) -> {
            for (long bytes : likelyThresholds(draw.size(), largestBytes)) {
                List<Form> forms = draw.forms().stream()
                        .filter(form -> bytes * form.blocks(draw.size()) <= largestBytes)
                        .toList();
                for (Form form : bytes <= CHEAP_BYTES ? forms : List.of(draw.oneOf(forms))) {
                    around(draw, form, bytes).forEach(trials::add);
                }
                if (forms.contains(Form.ALL_REDUCE)) {
                    around(draw, Form.ALL_REDUCE, bytes).forEach(trial -> trials.add(trial.in(Memory.MUSTER)));
                }
            }
            for (long bytes : new TreeSet<>(named.apply(draw.size()))) {
                for (Form form : draw.forms()) {
                    around(draw, form, bytes).forEach(trial -> trials.add(trial.in(Memory.MUSTER)));
                    around(draw, form, bytes).forEach(trial -> trials.add(trial.in(Memory.MIXED)));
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

    private static List<Draw.Request> around(Draw draw, Form form, long bytes) {
        DataType type = draw.oneOf(draw.types());
        long count = bytes / type.bytes();
        return LongStream.rangeClosed(Math.max(0, count - 1), count + 1)
                .mapToObj(near -> draw.trial(form, type, near))
                .toList();
    }
}

package dev.muster.cli.internal.bench;

import dev.muster.cli.internal.launch.Invocation;
import dev.muster.memory.DataType;
import java.util.Optional;

/** The variables of YALI's multi-lane all-reduce. Each is read only when no flag hides it. */
record YaliVariables(Optional<String> lanesText, Optional<String> typeText, Optional<String> elementsText) {
    static final String LANES = "YALI_LANES";
    static final YaliVariables UNSET = new YaliVariables(Optional.empty(), Optional.empty(), Optional.empty());

    private static final String TYPE = "YALI_DTYPE";
    private static final String ELEMENTS = "YALI_ELEMS";
    private static final long DEFAULT_ELEMENTS = 1 << 20;

    static YaliVariables read(Invocation invocation) {
        return new YaliVariables(invocation.variable(LANES), invocation.variable(TYPE), invocation.variable(ELEMENTS));
    }

    /** Any number below 1 leaves the choice to the backend. */
    Optional<Integer> lanes() {
        return lanesText.map(
                text -> (int) Math.max(0, NumberArguments.whole(LANES, text, Integer.MIN_VALUE, Integer.MAX_VALUE)));
    }

    Optional<DataType> type() {
        return typeText.map(text -> ChoiceNames.type(TYPE, text));
    }

    /** Who sets any of the variables gets YALI's one size, and not a sweep. */
    Optional<Long> elements() {
        return elementsText
                .map(text -> NumberArguments.whole(ELEMENTS, text, 0, NumberArguments.MOST_BYTES / Long.BYTES))
                .or(() -> equals(UNSET) ? Optional.empty() : Optional.of(DEFAULT_ELEMENTS));
    }
}

package dev.muster.context;

import dev.muster.memory.Buffer;
import dev.muster.scan.StateShape;
import dev.muster.scan.StateShape.Form;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One member's shard of a linear recurrence, for {@link ContextParallel#scan}. All buffers are fp32 and on the host.
 * Those with steps are laid out as {@code [head][step][element]}, and matrices are row-major.
 *
 * <p>Immutable, and good for any number of scans. The buffers stay the caller's.
 */
public final class Recurrence {
    final StateShape shape;
    final Buffer transitions;
    final Buffer offsets;
    final Buffer states;
    final @Nullable Buffer initialState;
    final @Nullable Buffer finalState;

    private Recurrence(
            StateShape shape,
            Buffer transitions,
            Buffer offsets,
            Buffer states,
            @Nullable Buffer initialState,
            @Nullable Buffer finalState) {
        this.shape = shape;
        this.transitions = Objects.requireNonNull(transitions, "transitions");
        this.offsets = Objects.requireNonNull(offsets, "offsets");
        this.states = Objects.requireNonNull(states, "states");
        this.initialState = initialState;
        this.finalState = finalState;
    }

    /**
     * Returns {@code S[t] = S[t-1] W[t] + U[t]} on D x D matrices, from zero.
     *
     * @param transitions W
     * @param offsets U
     * @param states the destination of S
     */
    public static Recurrence ofMatrices(int heads, int dimension, Buffer transitions, Buffer offsets, Buffer states) {
        return new Recurrence(new StateShape(Form.MATRIX, heads, dimension), transitions, offsets, states, null, null);
    }

    /**
     * Returns {@code z[t] = W[t] z[t-1] + u[t]} on vectors of D, from zero.
     *
     * @param transitions the D x D matrices W
     * @param offsets u
     * @param states the destination of z
     */
    public static Recurrence ofVectors(int heads, int dimension, Buffer transitions, Buffer offsets, Buffer states) {
        return new Recurrence(new StateShape(Form.VECTOR, heads, dimension), transitions, offsets, states, null, null);
    }

    /**
     * Returns this recurrence with a state before its first step: {@code [sequence][head][element]}, one for each
     * packed sequence, and the same on every member.
     */
    public Recurrence withInitialState(Buffer source) {
        return new Recurrence(
                shape, transitions, offsets, states, Objects.requireNonNull(source, "source"), finalState);
    }

    /**
     * Returns this recurrence with a destination for the state after its last step, which every member gets. It is laid
     * out like the initial state, and may be the same buffer. Either all members ask for it or none does.
     */
    public Recurrence withFinalState(Buffer destination) {
        return new Recurrence(
                shape, transitions, offsets, states, initialState, Objects.requireNonNull(destination, "destination"));
    }
}

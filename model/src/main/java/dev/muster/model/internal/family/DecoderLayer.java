package dev.muster.model.internal.family;

import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * One layer of a model.
 *
 * @param window the most tokens that attention sees, if it slides
 */
public record DecoderLayer(
        List<TensorSpec> norms, AttentionSpec attention, OptionalInt window, FeedForward feedForward) {
    /** Returns the layer's tensors, but for those of its routed experts. */
    public List<TensorSpec> tensors() {
        return Stream.of(norms, attention.tensors(), feedForward.tensors())
                .flatMap(List::stream)
                .toList();
    }
}

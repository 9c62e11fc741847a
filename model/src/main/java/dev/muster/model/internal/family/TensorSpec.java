package dev.muster.model.internal.family;

import dev.muster.model.ModelPart;
import java.util.List;

/**
 * The description of one tensor. A matrix has a row for each output and a column for each input.
 *
 * @param name the name in a checkpoint, after the prefix of its layer or expert
 */
public record TensorSpec(String name, ModelPart part, Kind kind, Dimension rows, Dimension columns) {
    /** What a tensor is used for, which decides whether it can be quantised. */
    public enum Kind {
        /** The matrix of a linear layer. */
        PROJECTION,
        /** A matrix that stays unquantised: an embedding, a router or a convolution. */
        TABLE,
        /** A bias, or the weights of a norm. */
        VECTOR
    }

    /** Returns the name of the module that the tensor belongs to. */
    public String module() {
        return name.substring(0, name.lastIndexOf('.'));
    }

    /** Returns the shape of the whole tensor. */
    public List<Integer> shape() {
        return kind == Kind.VECTOR ? List.of(rows.size()) : List.of(rows.size(), columns.size());
    }

    /** Returns the number of elements in the whole tensor. */
    public long elements() {
        return (long) rows.size() * columns.size();
    }
}

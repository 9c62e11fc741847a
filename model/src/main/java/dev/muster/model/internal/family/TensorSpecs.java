package dev.muster.model.internal.family;

import dev.muster.model.ModelPart;
import java.util.ArrayList;
import java.util.List;

/** A builder of a list of tensors that belong to one part of a model. */
final class TensorSpecs {
    private final ModelPart part;
    private final List<TensorSpec> tensors = new ArrayList<>();

    TensorSpecs(ModelPart part) {
        this.part = part;
    }

    /** Adds a linear layer without a bias. */
    TensorSpecs linear(String module, Dimension outputs, Dimension inputs) {
        return linear(module, outputs, inputs, false);
    }

    /** Adds a linear layer. Its bias follows the outputs, so it is whole where ranks divide the inputs. */
    TensorSpecs linear(String module, Dimension outputs, Dimension inputs, boolean bias) {
        tensors.add(new TensorSpec(module + ".weight", part, TensorSpec.Kind.PROJECTION, outputs, inputs));
        return bias ? vector(module + ".bias", outputs) : this;
    }

    /** Adds the three linear layers of a gated MLP, under their usual names. */
    TensorSpecs gatedMlp(String prefix, Dimension columns, Dimension hidden, boolean bias) {
        return linear(prefix + "gate_proj", columns, hidden, bias)
                .linear(prefix + "up_proj", columns, hidden, bias)
                .linear(prefix + "down_proj", hidden, columns, bias);
    }

    /** Adds a matrix that is never quantised. */
    TensorSpecs table(String module, Dimension rows, Dimension columns) {
        tensors.add(new TensorSpec(module + ".weight", part, TensorSpec.Kind.TABLE, rows, columns));
        return this;
    }

    /** Adds the weights of a norm, which every rank holds whole. */
    TensorSpecs norm(String module, int size) {
        return vector(module + ".weight", Dimension.whole(size));
    }

    TensorSpecs vector(String name, Dimension elements) {
        tensors.add(new TensorSpec(name, part, TensorSpec.Kind.VECTOR, elements, Dimension.ONE));
        return this;
    }

    List<TensorSpec> build() {
        return List.copyOf(tensors);
    }
}

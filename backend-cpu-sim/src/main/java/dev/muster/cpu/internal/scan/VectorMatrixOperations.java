package dev.muster.cpu.internal.scan;

import dev.muster.cpu.internal.reduce.ClassTemplate;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;

/**
 * Hands each operation to a hidden copy of {@code TiledMatrixTemplate} that serves one dimension and one combination of kinds of
 * segment. In a copy the strides are constants and each segment has a single class, so the compiler lifts bounds checks
 * out of the loops; an engine that mixes arrays with native memory then slows nothing down.
 */
final class VectorMatrixOperations implements MatrixOperations {
    /** Four of the narrowest vectors: the width of the smallest tile. */
    static final int MIN_DIMENSION = 8;

    private static final ClassTemplate TEMPLATE =
            new ClassTemplate(MethodHandles.lookup(), "TiledMatrixTemplate.class");

    /** Holds code and no data. Like any loaded class it serves the whole JVM, so that each loop is compiled once. */
    private static final ConcurrentMap<Variant, Class<? extends MatrixOperations>> COPIES = new ConcurrentHashMap<>();

    private final int dimension;
    private final List<Instance> instances = new ArrayList<>();

    record Variant(
            int dimension,
            Class<? extends MemorySegment> first,
            Class<? extends MemorySegment> second,
            Class<? extends MemorySegment> addend,
            Class<? extends MemorySegment> result) {
        boolean isUniform() {
            return first == second && first == addend && first == result;
        }

        boolean serves(MatrixCursor a, MatrixCursor b, MatrixCursor c, MatrixCursor d) {
            return a.segment.getClass() == first
                    && b.segment.getClass() == second
                    && c.segment.getClass() == addend
                    && d.segment.getClass() == result;
        }
    }

    private record Instance(Variant variant, MatrixOperations tiles) {}

    VectorMatrixOperations(int dimension) {
        this.dimension = dimension;
    }

    @Override
    public void multiplyAdd(MatrixCursor left, MatrixCursor right, MatrixCursor addend, MatrixCursor result) {
        tiles(left, right, addend, result).multiplyAdd(left, right, addend, result);
    }

    @Override
    public void transform(MatrixCursor matrix, MatrixCursor vector, MatrixCursor addend, MatrixCursor result) {
        tiles(matrix, vector, addend, result).transform(matrix, vector, addend, result);
    }

    private MatrixOperations tiles(MatrixCursor a, MatrixCursor b, MatrixCursor c, MatrixCursor d) {
        for (int i = 0; i < instances.size(); i++) {
            if (instances.get(i).variant().serves(a, b, c, d)) {
                return instances.get(i).tiles();
            }
        }
        Variant variant = new Variant(
                dimension, a.segment.getClass(), b.segment.getClass(), c.segment.getClass(), d.segment.getClass());
        try {
            MatrixOperations tiles = COPIES.computeIfAbsent(
                            variant, key -> TEMPLATE.copyFor(key, MatrixOperations.class))
                    .getDeclaredConstructor()
                    .newInstance();
            instances.add(new Instance(variant, tiles));
            return tiles;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot create the SIMD scan for " + variant, e);
        }
    }
}

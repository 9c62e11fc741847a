package dev.muster.cpu.internal.scan;

import dev.muster.cpu.internal.reduce.Template;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;

/**
 * Hands each operation to a hidden copy of {@code Tiles} that serves one dimension and one combination of kinds of
 * segment. In a copy the strides are constants and each segment has a single class, so the compiler lifts bounds checks
 * out of the loops; an engine that mixes arrays with native memory then slows nothing down.
 */
final class VectorArithmetic implements Arithmetic {
    /** Four of the narrowest vectors: the width of the smallest tile. */
    static final int MIN_DIMENSION = 8;

    private static final Template TEMPLATE = new Template(MethodHandles.lookup(), "Tiles.class");

    /** Holds code and no data. Like any loaded class it serves the whole JVM, so that each loop is compiled once. */
    private static final ConcurrentMap<Variant, Class<? extends Arithmetic>> COPIES = new ConcurrentHashMap<>();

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

        boolean serves(Cursor a, Cursor b, Cursor c, Cursor d) {
            return a.segment.getClass() == first
                    && b.segment.getClass() == second
                    && c.segment.getClass() == addend
                    && d.segment.getClass() == result;
        }
    }

    private record Instance(Variant variant, Arithmetic tiles) {}

    VectorArithmetic(int dimension) {
        this.dimension = dimension;
    }

    @Override
    public void multiplyAdd(Cursor left, Cursor right, Cursor addend, Cursor result) {
        tiles(left, right, addend, result).multiplyAdd(left, right, addend, result);
    }

    @Override
    public void transform(Cursor matrix, Cursor vector, Cursor addend, Cursor result) {
        tiles(matrix, vector, addend, result).transform(matrix, vector, addend, result);
    }

    private Arithmetic tiles(Cursor a, Cursor b, Cursor c, Cursor d) {
        for (int i = 0; i < instances.size(); i++) {
            if (instances.get(i).variant().serves(a, b, c, d)) {
                return instances.get(i).tiles();
            }
        }
        Variant variant = new Variant(
                dimension, a.segment.getClass(), b.segment.getClass(), c.segment.getClass(), d.segment.getClass());
        try {
            Arithmetic tiles = COPIES.computeIfAbsent(variant, key -> TEMPLATE.copyFor(key, Arithmetic.class))
                    .getDeclaredConstructor()
                    .newInstance();
            instances.add(new Instance(variant, tiles));
            return tiles;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot create the SIMD scan for " + variant, e);
        }
    }
}

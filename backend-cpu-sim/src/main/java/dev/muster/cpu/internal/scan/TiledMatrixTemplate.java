package dev.muster.cpu.internal.scan;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static jdk.incubator.vector.VectorOperators.ADD;

import dev.muster.cpu.internal.reduce.ClassTemplate;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template of the SIMD arithmetic. It is never loaded as it stands: {@link VectorMatrixOperations} defines copies.
 *
 * <p>A tile of a product stays in registers while its rows and columns pass by, so that each load feeds several
 * multiply-adds. Where tiles do not divide the matrix, the last one overlaps its neighbour and repeats some of its work.
 *
 * <p>A step of a long sequence takes about as long to fetch as to multiply, and Java has no prefetch instruction. So
 * the inner loop reads words of the next step's addend, at an even pace. It branches on each, which also keeps the
 * compiler from mixing the turns that it unrolls; mixed, they run out of registers and measured a third slower.
 *
 * <p>No method takes or returns a vector, which would be allocated wherever the compiler stops inlining. Each loop's
 * method casts its segments to their constant classes, which the compiler would otherwise guess from shared profiles.
 * There are no lambdas or nested classes, which would belong to the template and not to the copy.
 */
final class TiledMatrixTemplate implements MatrixOperations {
    private static final VectorMatrixOperations.Variant VARIANT =
            ClassTemplate.valueOf(MethodHandles.lookup(), VectorMatrixOperations.Variant.class);
    private static final int D = VARIANT.dimension();
    private static final Class<? extends MemorySegment> FIRST = VARIANT.first();
    private static final Class<? extends MemorySegment> SECOND = VARIANT.second();
    private static final Class<? extends MemorySegment> ADDEND = VARIANT.addend();
    private static final Class<? extends MemorySegment> RESULT = VARIANT.result();

    /**
     * Slices of a constant size prove every access in a tile's loop at compile time, which measured a sixth faster. With
     * segments of several classes, slicing measured many times slower.
     */
    private static final boolean SLICES = VARIANT.isUniform();

    /** The widest vectors of which four fit in a row. */
    private static final VectorSpecies<Float> SPECIES = VectorShape.forBitSize(
                    Math.min(VectorShape.preferredShape().vectorBitSize(), Integer.highestOneBit(D / 4) * Float.SIZE))
            .withLanes(float.class);

    private static final ByteOrder ORDER = ByteOrder.nativeOrder();
    private static final int LANES = SPECIES.length();
    private static final long FLOAT = Float.BYTES;
    private static final long VECTOR = LANES * FLOAT;
    private static final long ROW = D * FLOAT;

    /** A tile of four rows needs 24 vector registers, and one of two needs 14. AVX-512 and AArch64 have 32, AVX2 16. */
    private static final boolean TALL =
            VectorShape.preferredShape().vectorBitSize() >= 512 || "aarch64".equals(System.getProperty("os.arch"));

    private static final int HEIGHT = TALL ? 4 : 2;
    private static final int WIDTH = 4 * LANES;
    private static final long PACE = (WIDTH * HEIGHT - 1) * FLOAT / (D - 1);

    /** A NaN that arithmetic does not produce. Meeting it changes no result. */
    private static final int RARE_BITS = -1;

    private final float[] tile = new float[HEIGHT * WIDTH];

    @SuppressWarnings("UnusedVariable") // Counting keeps the compiler from dropping the reads and their branch.
    private long rareReads;

    @Override
    public void multiplyAdd(MatrixCursor left, MatrixCursor right, MatrixCursor addend, MatrixCursor result) {
        for (int top = 0; top < D; top += HEIGHT) {
            int row = Math.min(top, D - HEIGHT);
            for (int done = 0; done < D; done += WIDTH) {
                int column = Math.min(done, D - WIDTH);
                multiplyTile(left, right, addend, row, column);
                addTile(addend, result, row, column);
            }
        }
    }

    /** Returns where the bytes start that a tile reads ahead: as many as it has itself, but in one run. */
    private static long share(int row, int column) {
        return row * ROW + column * FLOAT * HEIGHT;
    }

    /** Computes the rows of a tile, of four vectors each. */
    private void multiplyTile(MatrixCursor left, MatrixCursor right, MatrixCursor addend, int row, int column) {
        long aAt = left.offset + row * ROW;
        long bAt = right.offset + column * FLOAT;
        long nextAddendAt = addend.ahead + share(row, column);
        MemorySegment a = FIRST.cast(left.segment);
        MemorySegment b = SECOND.cast(right.segment);
        MemorySegment nextAddend = ADDEND.cast(addend.segment);
        if (SLICES) {
            a = a.asSlice(aAt, HEIGHT * ROW);
            b = b.asSlice(bAt, (D - 1) * ROW + WIDTH * FLOAT);
            nextAddend = nextAddend.asSlice(nextAddendAt, WIDTH * FLOAT * HEIGHT);
            aAt = bAt = nextAddendAt = 0;
        }
        FloatVector s00 = FloatVector.zero(SPECIES);
        FloatVector s01 = FloatVector.zero(SPECIES);
        FloatVector s02 = FloatVector.zero(SPECIES);
        FloatVector s03 = FloatVector.zero(SPECIES);
        FloatVector s10 = FloatVector.zero(SPECIES);
        FloatVector s11 = FloatVector.zero(SPECIES);
        FloatVector s12 = FloatVector.zero(SPECIES);
        FloatVector s13 = FloatVector.zero(SPECIES);
        FloatVector s20 = FloatVector.zero(SPECIES);
        FloatVector s21 = FloatVector.zero(SPECIES);
        FloatVector s22 = FloatVector.zero(SPECIES);
        FloatVector s23 = FloatVector.zero(SPECIES);
        FloatVector s30 = FloatVector.zero(SPECIES);
        FloatVector s31 = FloatVector.zero(SPECIES);
        FloatVector s32 = FloatVector.zero(SPECIES);
        FloatVector s33 = FloatVector.zero(SPECIES);
        for (int k = 0; k < D; k++) {
            if (nextAddend.get(JAVA_INT_UNALIGNED, nextAddendAt + k * PACE) == RARE_BITS) {
                rareReads++;
            }
            FloatVector b0 = FloatVector.fromMemorySegment(SPECIES, b, bAt + k * ROW, ORDER);
            FloatVector b1 = FloatVector.fromMemorySegment(SPECIES, b, bAt + k * ROW + VECTOR, ORDER);
            FloatVector b2 = FloatVector.fromMemorySegment(SPECIES, b, bAt + k * ROW + 2 * VECTOR, ORDER);
            FloatVector b3 = FloatVector.fromMemorySegment(SPECIES, b, bAt + k * ROW + 3 * VECTOR, ORDER);
            FloatVector a0 = FloatVector.broadcast(SPECIES, a.get(JAVA_FLOAT_UNALIGNED, aAt + k * FLOAT));
            s00 = a0.fma(b0, s00);
            s01 = a0.fma(b1, s01);
            s02 = a0.fma(b2, s02);
            s03 = a0.fma(b3, s03);
            FloatVector a1 = FloatVector.broadcast(SPECIES, a.get(JAVA_FLOAT_UNALIGNED, aAt + k * FLOAT + ROW));
            s10 = a1.fma(b0, s10);
            s11 = a1.fma(b1, s11);
            s12 = a1.fma(b2, s12);
            s13 = a1.fma(b3, s13);
            if (TALL) {
                FloatVector a2 = FloatVector.broadcast(SPECIES, a.get(JAVA_FLOAT_UNALIGNED, aAt + k * FLOAT + 2 * ROW));
                s20 = a2.fma(b0, s20);
                s21 = a2.fma(b1, s21);
                s22 = a2.fma(b2, s22);
                s23 = a2.fma(b3, s23);
                FloatVector a3 = FloatVector.broadcast(SPECIES, a.get(JAVA_FLOAT_UNALIGNED, aAt + k * FLOAT + 3 * ROW));
                s30 = a3.fma(b0, s30);
                s31 = a3.fma(b1, s31);
                s32 = a3.fma(b2, s32);
                s33 = a3.fma(b3, s33);
            }
        }
        s00.intoArray(tile, 0);
        s01.intoArray(tile, LANES);
        s02.intoArray(tile, 2 * LANES);
        s03.intoArray(tile, 3 * LANES);
        s10.intoArray(tile, 4 * LANES);
        s11.intoArray(tile, 5 * LANES);
        s12.intoArray(tile, 6 * LANES);
        s13.intoArray(tile, 7 * LANES);
        if (TALL) {
            s20.intoArray(tile, 8 * LANES);
            s21.intoArray(tile, 9 * LANES);
            s22.intoArray(tile, 10 * LANES);
            s23.intoArray(tile, 11 * LANES);
            s30.intoArray(tile, 12 * LANES);
            s31.intoArray(tile, 13 * LANES);
            s32.intoArray(tile, 14 * LANES);
            s33.intoArray(tile, 15 * LANES);
        }
    }

    private void addTile(MatrixCursor addend, MatrixCursor result, int row, int column) {
        MemorySegment c = ADDEND.cast(addend.segment);
        MemorySegment d = RESULT.cast(result.segment);
        long cAt = addend.offset + row * ROW + column * FLOAT;
        long dAt = result.offset + row * ROW + column * FLOAT;
        if (SLICES) {
            c = c.asSlice(cAt, (HEIGHT - 1) * ROW + WIDTH * FLOAT);
            d = d.asSlice(dAt, (HEIGHT - 1) * ROW + WIDTH * FLOAT);
            cAt = dAt = 0;
        }
        for (int i = 0; i < HEIGHT; i++) {
            for (int j = 0; j < WIDTH; j += LANES) {
                long at = i * ROW + j * FLOAT;
                FloatVector.fromArray(SPECIES, tile, i * WIDTH + j)
                        .add(FloatVector.fromMemorySegment(SPECIES, c, cAt + at, ORDER))
                        .intoMemorySegment(d, dAt + at, ORDER);
            }
        }
    }

    @Override
    public void transform(MatrixCursor matrix, MatrixCursor vector, MatrixCursor addend, MatrixCursor result) {
        MemorySegment a = FIRST.cast(matrix.segment);
        MemorySegment x = SECOND.cast(vector.segment);
        MemorySegment c = ADDEND.cast(addend.segment);
        MemorySegment d = RESULT.cast(result.segment);
        long whole = SPECIES.loopBound(D) * FLOAT;
        for (int row = 0; row < D; row++) {
            long aAt = matrix.offset + row * ROW;
            FloatVector products = FloatVector.zero(SPECIES);
            for (long at = 0; at < whole; at += VECTOR) {
                products = FloatVector.fromMemorySegment(SPECIES, a, aAt + at, ORDER)
                        .fma(FloatVector.fromMemorySegment(SPECIES, x, vector.offset + at, ORDER), products);
            }
            float sum = products.reduceLanes(ADD);
            for (long at = whole; at < ROW; at += FLOAT) {
                sum += a.get(JAVA_FLOAT_UNALIGNED, aAt + at) * x.get(JAVA_FLOAT_UNALIGNED, vector.offset + at);
            }
            sum += c.get(JAVA_FLOAT_UNALIGNED, addend.offset + row * FLOAT);
            d.set(JAVA_FLOAT_UNALIGNED, result.offset + row * FLOAT, sum);
        }
    }
}

package dev.muster.internal.algorithm;

import dev.muster.collective.Call;
import dev.muster.collective.CallShape;
import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.memory.Buffer;

/** The base of Muster's own algorithms. They all keep rank order, and the selector may choose any of them. */
abstract class BuiltInAlgorithm implements CollectiveAlgorithm {
    /** The most scratch memory that a flat algorithm other than {@link TwoShot} uses: about a second-level cache. */
    static final long SCRATCH_BYTES = 1 << 20;

    private final String name;

    BuiltInAlgorithm(String name) {
        this.name = name;
    }

    @Override
    public final String name() {
        return name;
    }

    @Override
    public final boolean keepsRankOrder() {
        return true;
    }

    @Override
    public final boolean isChosenOnlyByName() {
        return false;
    }

    /** Returns the number of doublings that take 1 to {@code n} or beyond. */
    static int ceilLog2(int n) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(n - 1);
    }

    /** Returns the size of one member's block of the larger buffer, rounded up to whole elements. */
    static long blockBytes(CallShape call) {
        return Math.ceilDiv(call.count(), call.members()) * call.type().bytes();
    }

    /** Returns the number of pieces of a run. An empty run is one empty piece, so that its members still meet. */
    static long pieces(long count, long pieceLength) {
        return Math.max(1, Math.ceilDiv(count, pieceLength));
    }

    /** Copies elements to the call's destination, unless they are there already. */
    static void copyToDestination(Call call, Buffer source, long sourceOffset, long destinationOffset, long count) {
        if (count > 0 && !source.coincides(sourceOffset, call.destination(), destinationOffset)) {
            call.local().copy(source, sourceOffset, call.destination(), destinationOffset, count);
        }
    }
}

package dev.muster.jcuda.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.cuda.internal.PinnedMemory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;

/**
 * The pinned words through which the host and a member's running kernels talk. Safe for concurrent use.
 *
 * <pre>
 *    0  abort     by the host
 *    4  gone      by the host: a bit for each member that has closed or died
 *   64  fault     by a kernel, once, after the peer and the details
 *   68  peer
 *  128  awaited   by kernels: 8 bytes for each member
 *  256  details   by a kernel: pairs of longs
 * </pre>
 */
final class KernelStatus {
    private static final VarHandle INT = JAVA_INT.varHandle();
    private static final VarHandle LONG = JAVA_LONG.varHandle();
    private static final long ABORT = 0;
    private static final long GONE = 4;
    private static final long FAULT = 64;
    private static final long PEER = 68;
    private static final long AWAITED = 128;
    private static final long DETAILS = 256;
    private static final long BYTES = 512;

    private final PinnedMemory page;
    private final MemorySegment words;

    /** Why a kernel gave up, in the order of {@code layout.cuh}. */
    enum Fault {
        NONE,
        ABORTED,
        TIMED_OUT,
        PEER_GONE,
        PEER_FAILED,
        CALLS_DIFFER,
        TRANSFERS_DIFFER
    }

    private static final List<Fault> FAULTS = List.of(Fault.values());

    KernelStatus(PinnedMemory page) {
        this.page = page;
        words = page.host().asSlice(0, BYTES).fill((byte) 0);
    }

    PinnedMemory page() {
        return page;
    }

    void abort() {
        INT.setVolatile(words, ABORT, 1);
    }

    /** Only the host writes this word, so it needs no atomic operation that the bus may lack. */
    synchronized void markGone(int member) {
        INT.setVolatile(words, GONE, words.get(JAVA_INT, GONE) | 1 << member);
    }

    Fault fault() {
        return FAULTS.get((int) INT.getVolatile(words, FAULT));
    }

    int peer() {
        return words.get(JAVA_INT, PEER);
    }

    boolean isAwaited(int member) {
        return (long) LONG.getVolatile(words, AWAITED + (long) member * Long.BYTES) != 0;
    }

    long detail(int pair, int half) {
        return words.get(JAVA_LONG, DETAILS + (2L * pair + half) * Long.BYTES);
    }
}

package dev.muster.jcuda.internal.collective;

import dev.muster.cuda.internal.DeviceMemoryPool.Block;
import dev.muster.jcuda.internal.device.RankGpu;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;

/** A member's device memory for flags and staged data, which its peers map. {@code layout.cuh} says what lies where. */
final class IpcWorkspace {
    private static final int TOKEN = 256;
    private static final int TOKENS_WRITTEN = 384;
    private static final int TOKENS_READ = 512;
    private static final int CELLS = 1024;
    private static final int CELL_HEADER_BYTES = 512;

    private final RankGpu gpu;
    private final Block block;
    private final long token = ThreadLocalRandom.current().nextLong() | 1;

    /** Takes the memory and clears it. That has finished, as it must before a peer hears of the memory. */
    IpcWorkspace(RankGpu gpu, CudaIpcTuning tuning) {
        this.gpu = gpu;
        long cell = CELL_HEADER_BYTES + 4L * tuning.packetBytes() + 3L * tuning.slotBytes();
        long bytes = CELLS + cell * tuning.lanes() * tuning.members();
        block = gpu.resources().memory().take(bytes);
        gpu.resources().courier().zero(block.address(), bytes);
        gpu.resources().courier().upload(MemorySegment.ofArray(new long[] {token}), block.address() + TOKEN);
    }

    long address() {
        return block.address();
    }

    long token() {
        return token;
    }

    /** After every member's probe has run: returns whether a member's write arrived here, and its token could be read. */
    boolean isLinkedWith(int member, long theirToken) {
        return word(TOKENS_WRITTEN, member) == theirToken && word(TOKENS_READ, member) == theirToken;
    }

    private long word(int table, int member) {
        long[] word = new long[1];
        gpu.resources()
                .courier()
                .download(block.address() + table + (long) member * Long.BYTES, MemorySegment.ofArray(word));
        return word[0];
    }

    /** Gives the memory back, once no member's kernel can touch it. */
    void recycle() {
        gpu.resources().memory().give(block);
    }
}

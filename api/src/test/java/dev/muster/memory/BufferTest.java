package dev.muster.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class BufferTest {
    private final AtomicInteger frees = new AtomicInteger();
    private final Buffer owned = Buffer.owning(MemoryKind.CUDA, 0x1000, DataType.FP32, 8, frees::incrementAndGet);

    @Test
    void memoryGoesOnceWhenClosedAndNoLongerRetained() {
        owned.retain();
        owned.close();
        owned.close();
        assertThat(owned.isOpen()).isFalse();
        assertThat(owned.address()).isEqualTo(0x1000);
        assertThat(frees).hasValue(0);

        owned.release();
        assertThat(frees).hasValue(1);
        assertThatIllegalStateException().isThrownBy(owned::address);
        assertThatIllegalStateException().isThrownBy(owned::retain);
        assertThatIllegalStateException().isThrownBy(owned::release);
    }

    @Test
    void aByteArrayIsWrappedWithoutACopyAsSignedElements() {
        byte[] bytes = {1, 2, 3};
        Buffer buffer = Buffer.wrap(bytes);
        buffer.slice(1, 1).segment().fill((byte) -7);

        assertThat(buffer.type()).isEqualTo(DataType.INT8);
        assertThat(buffer.count()).isEqualTo(3);
        assertThat(bytes).containsExactly(1, -7, 3);
    }

    @Test
    void aSliceSharesTheLifeOfItsBuffer() {
        Buffer slice = owned.slice(2, 4).viewAs(DataType.FP64);
        assertThat(slice.address()).isEqualTo(0x1008);
        assertThat(slice.count()).isEqualTo(2);
        slice.close();
        assertThat(owned.isOpen()).isTrue();
        owned.close();
        assertThat(slice.isOpen()).isFalse();
    }

    @Test
    void rangesAreCheckedWithoutOverflow() {
        assertThatIllegalArgumentException().isThrownBy(() -> owned.slice(Long.MAX_VALUE, 2));
        assertThatIllegalArgumentException().isThrownBy(() -> owned.slice(1, Long.MAX_VALUE));
        assertThatIllegalArgumentException().isThrownBy(() -> owned.slice(-1, 1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> owned.slice(0, 3).viewAs(DataType.INT64))
                .withMessageContaining("12 bytes");
    }

    @Test
    void overlapIsSeenThroughSeparateWrappersOfOneArray() {
        float[] array = new float[8];
        Buffer whole = Buffer.wrap(array);
        Buffer tail = Buffer.wrap(MemorySegment.ofArray(array).asSlice(16).asReadOnly(), DataType.FP32);
        assertThat(whole.overlaps(0, 5, tail, 0, 4)).isTrue();
        assertThat(whole.overlaps(0, 4, tail, 0, 4)).isFalse();
        assertThat(whole.coincides(4, tail, 0)).isTrue();
        assertThat(whole.overlaps(0, 8, Buffer.wrap(new float[8]), 0, 8)).isFalse();
    }

    @Test
    void aByteBufferIsWrappedFromPositionToLimit() {
        ByteBuffer bytes = ByteBuffer.allocateDirect(32).position(4).limit(20);
        assertThat(Buffer.wrap(bytes, DataType.INT32).count()).isEqualTo(4);
    }

    @Test
    void closingAWrapperLeavesTheMemoryAndClosingTheMemoryEndsTheWrapper() {
        Buffer survivor;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment segment = arena.allocate(8);
            Buffer.wrap(segment, DataType.INT8).close();
            survivor = Buffer.wrap(segment, DataType.INT8);
            assertThat(survivor.isOpen()).isTrue();
        }
        assertThat(survivor.isOpen()).isFalse();
    }
}

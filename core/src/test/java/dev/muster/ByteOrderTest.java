package dev.muster;

import static dev.muster.memory.DataType.FP32;
import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.nio.ByteOrder.nativeOrder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.context.ContextParallel;
import dev.muster.context.Recurrence;
import dev.muster.context.Sharding;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.scan.Direction;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** ByteBuffers in Java's default order, on a little-endian machine. */
class ByteOrderTest {
    private static final String REMEDY = "order(ByteOrder.nativeOrder())";

    @RegisterExtension
    final LoggedWarnings warnings = new LoggedWarnings();

    private static Buffer bigEndian(float... values) {
        ByteBuffer bytes = ByteBuffer.allocate(values.length * Float.BYTES);
        bytes.asFloatBuffer().put(values);
        return Buffer.wrap(bytes, FP32);
    }

    private static void assertRefused(ThrowingCallable call) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(REMEDY);
    }

    @ParameterizedTest
    @EnumSource(names = {"FP64", "FP32"})
    void aSumOfNumbersPutInTheDefaultOrderIsRefusedAndFailsNothing(DataType type) {
        Simulation.of(2).run(rank -> {
            ByteBuffer bytes = ByteBuffer.allocate(type.bytes());
            if (type == FP32) {
                bytes.putFloat(0, 1);
            } else {
                bytes.putDouble(0, 1);
            }

            assertRefused(() -> rank.world().allReduce(Buffer.wrap(bytes, type), SUM));
            rank.world().barrier();
        });
    }

    @Test
    void soIsAllOtherArithmeticOnThem() {
        Simulation.of(2).run(rank -> {
            float[] values = new float[100];
            for (int i = 0; i < values.length; i++) {
                values[i] = i / 4f;
            }
            Buffer source = bigEndian(values);
            Buffer half = rank.allocate(FP32, 50);
            Communicator world = rank.world();

            assertRefused(() -> world.reduce(source.slice(50, 50), half, SUM, 0));
            assertRefused(() -> world.on(rank.newStream()).reduceScatter(source, half, SUM));
            assertRefused(() -> world.allReduce(source.viewAs(DataType.UINT8).viewAs(FP32), SUM));
            assertRefused(() -> rank.device(MemoryKind.HOST).reduce(source, 0, 2, half, 0, 50, SUM));
            Recurrence recurrence = Recurrence.ofVectors(1, 1, bigEndian(1), bigEndian(2), rank.allocate(FP32, 1));
            assertRefused(
                    () -> ContextParallel.of(rank).scan(Sharding.contiguous(1, 1), Direction.FORWARD, recurrence));
        });
    }

    @Test
    void aBufferInNativeOrderIsSummedWithoutAWordEvenIfTheOrderIsSetAfterWrapping() {
        Simulation.of(2).run(rank -> {
            ByteBuffer bytes = ByteBuffer.allocate(4);
            Buffer buffer = Buffer.wrap(bytes, FP32);
            bytes.order(nativeOrder()).putFloat(0, 1);

            rank.world().allReduce(buffer, SUM);
            rank.world().allReduce(Buffer.wrap(bytes, FP32), SUM);

            assertThat(bytes.getFloat(0)).isEqualTo(4);
        });
        assertThat(warnings.messages()).isEmpty();
    }

    @Test
    void aViewInNativeOrderIsSummedWhateverItHoldsLaterAndEachRankIsWarnedOnce() {
        Simulation.of(2).run(rank -> {
            ByteBuffer bytes = ByteBuffer.allocateDirect(4);
            FloatBuffer view = bytes.duplicate().order(nativeOrder()).asFloatBuffer();
            float oneReversed = Float.intBitsToFloat(Integer.reverseBytes(Float.floatToIntBits(1)));
            for (float value : new float[] {0, 1, oneReversed}) {
                view.put(0, value);
                rank.world().allReduce(Buffer.wrap(bytes, FP32), SUM);
                assertThat(view.get(0)).isEqualTo(2 * value);
            }
        });
        assertThat(warnings.messages()).hasSize(2).allMatch(message -> message.contains(REMEDY));
    }

    @Test
    void largeValuesInANativeViewAreNeverRefused() {
        Simulation.of(2).run(rank -> {
            ByteBuffer bytes = ByteBuffer.allocate(4);
            ByteBuffer view = bytes.duplicate().order(nativeOrder());
            view.putInt(0, 1_000_000_000);
            rank.world().allReduce(Buffer.wrap(bytes, INT32), SUM);
            assertThat(view.getInt(0)).isEqualTo(2_000_000_000);

            view.putFloat(0, -1e30f);
            rank.world().allReduce(Buffer.wrap(bytes, FP32), SUM);
            assertThat(view.getFloat(0)).isEqualTo(-2e30f);
        });
    }

    @Test
    void movingKeepsEveryByte() {
        Simulation.of(2).run(rank -> {
            ByteBuffer all = ByteBuffer.allocate(8);
            rank.world().allGather(bigEndian(rank.worldRank() + 1), Buffer.wrap(all, FP32));
            assertThat(new float[] {all.getFloat(0), all.getFloat(4)}).containsExactly(1, 2);
        });
    }

    @Test
    void aGroupOfOneComputesNothingAndSoRefusesNothing() {
        Simulation.of(1).run(rank -> {
            ByteBuffer bytes = ByteBuffer.allocate(4).putInt(0, 200);
            rank.world().allReduce(Buffer.wrap(bytes, INT32), SUM);
            assertThat(bytes.getInt(0)).isEqualTo(200);
        });
    }

    @Test
    void aResultWrittenToTheDefaultOrderDrawsAWarning() {
        Simulation.of(2).run(rank -> rank.world().allReduce(Buffer.wrap(new float[] {1}), bigEndian(0), SUM));
        assertThat(warnings.messages()).hasSize(2);
    }

    @Test
    void soDoASendAndACopyThatEndInNativeMemory() {
        Simulation.of(2).run(rank -> {
            Buffer allocated = rank.allocate(FP32, 1);
            if (rank.worldRank() == 0) {
                rank.world().send(bigEndian(1), 1);
            } else {
                rank.world().receive(allocated, 0);
                float received = allocated.segment().get(JAVA_FLOAT, 0);
                rank.device(MemoryKind.HOST).copy(bigEndian(1), allocated);
                assertThat(allocated.segment().get(JAVA_FLOAT, 0)).isEqualTo(received);
            }
        });
        assertThat(warnings.messages()).hasSize(2);
    }
}

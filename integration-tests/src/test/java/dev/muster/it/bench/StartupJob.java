package dev.muster.it.bench;

import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.ValueLayout;

/** The shortest useful job: it joins, makes one all-reduce and ends. */
public final class StartupJob {
    public static void main(String[] args) {
        try (Rank rank = Muster.join()) {
            Buffer values = rank.allocate(DataType.FP32, 4096);
            values.segment().setAtIndex(ValueLayout.JAVA_FLOAT, 0, 1);
            rank.world().allReduce(values, values, ReduceOp.SUM);
            if (values.segment().getAtIndex(ValueLayout.JAVA_FLOAT, 0) != rank.worldSize()) {
                throw new AssertionError("the sum is wrong");
            }
        }
    }
}

package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.Communicator;
import dev.muster.cli.internal.rehearse.model.Seed;
import dev.muster.cli.internal.rehearse.model.SeededArchitecture;
import dev.muster.mapping.Axis;
import dev.muster.model.Range;

/** Turns patches into tokens with an MLP. Vision dp splits a shard's patches, and vision tp the weights. */
final class ShardedVisionEncoder {
    private final MatrixCollectives collectives;
    private final Communicator tp;
    private final Communicator dp;
    private final ShardedMlp mlp;

    ShardedVisionEncoder(ModelContext modelContext, Seed seed, int width) {
        collectives = modelContext.collectives();
        tp = modelContext.group(Axis.VISION_TP);
        dp = modelContext.group(Axis.VISION_DP);
        mlp = ShardedMlp.seeded(seed, width, modelContext.share(Axis.VISION_TP, width));
    }

    Matrix encode(Seed input, Range shard) {
        Range own = Range.part(shard.size(), dp.size(), dp.rank());
        Matrix patches =
                Matrix.of(input, shard, Range.all(SeededArchitecture.HIDDEN)).slice(own);
        return collectives.gather(dp, collectives.sum(tp, mlp.partial(patches)), shard.size());
    }
}

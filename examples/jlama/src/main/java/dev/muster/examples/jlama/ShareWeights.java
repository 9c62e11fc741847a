package dev.muster.examples.jlama;

import com.github.tjake.jlama.model.DistributedContext;
import com.github.tjake.jlama.safetensors.DType;
import com.github.tjake.jlama.safetensors.TensorInfo;
import com.github.tjake.jlama.safetensors.WeightLoader;
import com.github.tjake.jlama.tensor.AbstractTensor;
import com.github.tjake.jlama.tensor.FloatBufferTensor;
import com.github.tjake.jlama.tensor.TensorShape;
import com.github.tjake.jlama.util.Pair;
import dev.muster.model.Checkpoint;
import dev.muster.model.LoadedTensor;
import dev.muster.model.Share;
import dev.muster.model.TensorSlice;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives Jlama one rank's share of a checkpoint, as fp32.
 *
 * <p>Jlama's kernels read whole vectors, also past the end of a row. So each rank's MLP columns are padded with zeros to
 * whole vectors, which changes no result, and lets any number of ranks divide them.
 */
final class ShareWeights implements WeightLoader {
    private final Checkpoint checkpoint;
    private final Share share;

    /** The checkpoint stays the caller's. */
    ShareWeights(Checkpoint checkpoint, Share share) {
        this.checkpoint = checkpoint;
        this.share = share;
    }

    @Override
    public AbstractTensor<?, ?> load(
            String name, @Nullable DistributedContext shard, boolean byRows, boolean byColumns) {
        TensorSlice slice =
                share.tensor(name).orElseThrow(() -> new IllegalArgumentException(share + " has no " + name));
        int rows = slice.rows().size();
        int columns = slice.columns().size();
        if (slice.shape().size() == 1) {
            return read(slice, TensorShape.of(1, rows * columns), columns);
        }
        if (shard == null || !shard.hasModelShard()) {
            int padded = shard != null && name.contains(".mlp.") ? shard.hiddenSegmentLength : byRows ? rows : columns;
            return byRows
                    ? read(slice, TensorShape.of(padded, columns), columns)
                    : read(slice, TensorShape.of(rows, padded), padded);
        }

        boolean mlp = name.contains(".mlp.");
        int length = mlp ? shard.hiddenSegmentLength : byRows ? rows : columns;
        int start = mlp
                ? shard.hiddenSegmentStart
                : byRows ? slice.rows().start() : slice.columns().start();
        // Jlama indexes a shard as the whole tensor, of which only this end matters.
        return byRows
                ? read(
                        slice,
                        TensorShape.sparseRow(new int[] {start + length, columns}, Pair.of(start, length)),
                        columns)
                : read(
                        slice,
                        TensorShape.sparseColumn(new int[] {rows, start + length}, Pair.of(start, length)),
                        length);
    }

    private FloatBufferTensor read(TensorSlice slice, TensorShape shape, int rowStride) {
        FloatBufferTensor tensor = new FloatBufferTensor(shape);
        LoadedTensor stored = checkpoint.load(slice);
        float[] row = new float[slice.columns().size()];
        for (int index = 0; index < slice.rows().size(); index++) {
            stored.readRow(index, row, 0);
            MemorySegment.copy(
                    row,
                    0,
                    tensor.getMemorySegment(),
                    ValueLayout.JAVA_FLOAT,
                    (long) index * rowStride * Float.BYTES,
                    row.length);
        }
        return tensor;
    }

    @Override
    public DType getModelDType() {
        return DType.F32;
    }

    @Override
    public Map<String, String> metadata() {
        return Map.of();
    }

    @Override
    public Map<String, TensorInfo> tensorInfoMap() {
        return Map.of();
    }

    @Override
    public void close() {}
}

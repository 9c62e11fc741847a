package dev.muster.layout;

import dev.muster.memory.Buffer;
import dev.muster.memory.DeviceStream;
import org.jspecify.annotations.Nullable;

/**
 * The local arithmetic of an {@link ExpertExchange}, which an engine supplies for device memory.
 *
 * <p>All buffers are in the rows' kind of memory, start at the first row and end with the last. Indices are int32 and
 * count rows. The destination is never empty and overlaps nothing. Given a stream, a method enqueues its work there;
 * given null, it has finished when it returns. The buffers and the stream stay the caller's. Methods are called on the
 * thread that uses an exchange, so kernels that several exchanges share may be called from several threads at once.
 */
public interface ExpertKernels {
    /** Sets row {@code i} of the destination to row {@code indices[i]} of the source. */
    void gather(Buffer source, Buffer indices, Buffer destination, int hidden, @Nullable DeviceStream stream);

    /**
     * Sets row {@code i} of the destination to the sum of {@code weights[j]} times row {@code indices[j]} of the
     * source, for {@code j} from {@code i * topK} up to {@code (i + 1) * topK}. A negative index adds nothing, whatever
     * its weight.
     */
    void combine(
            Buffer source,
            Buffer indices,
            Buffer weights,
            Buffer destination,
            int hidden,
            int topK,
            @Nullable DeviceStream stream);
}

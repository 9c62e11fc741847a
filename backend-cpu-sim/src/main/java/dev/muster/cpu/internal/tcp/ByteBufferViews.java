package dev.muster.cpu.internal.tcp;

import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Shows native segments as the byte buffers that channels take. Making a view allocates, so the last few are kept. They
 * are kept weakly, and so do not hold on to an engine's memory.
 */
final class ByteBufferViews {
    private static final int KEPT = 8;

    /** A byte buffer holds less than 2 GiB, so a larger segment is viewed in windows. */
    private static final long WINDOW_BYTES = 1 << 30;

    private final List<WeakReference<View>> views = new ArrayList<>();
    private int oldest;

    private record View(MemorySegment memory, long start, ByteBuffer bytes) {}

    /** Returns a view of the first bytes that a message has left, at most {@code most}. It is valid until the next request. */
    ByteBuffer of(Message message, int most) {
        long start = message.position & -WINDOW_BYTES;
        ByteBuffer bytes = window(message.memory, start);
        int position = (int) (message.position - start);
        long length = Math.min(Math.min(message.remaining(), most), bytes.capacity() - position);
        return bytes.clear().position(position).limit(position + (int) length);
    }

    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"
    }) // Equal segments may differ in size and scope.
    private ByteBuffer window(MemorySegment memory, long start) {
        for (int i = 0; i < views.size(); i++) {
            View view = views.get(i).get();
            if (view != null && view.memory() == memory && view.start() == start) {
                return view.bytes();
            }
        }
        ByteBuffer bytes = memory.asSlice(start, Math.min(WINDOW_BYTES, memory.byteSize() - start))
                .asByteBuffer();
        WeakReference<View> kept = new WeakReference<>(new View(memory, start, bytes));
        if (views.size() < KEPT) {
            views.add(kept);
        } else {
            views.set(oldest, kept);
            oldest = (oldest + 1) % KEPT;
        }
        return bytes;
    }
}

package dev.muster.cuda.internal;

import dev.muster.cuda.internal.DeviceMemoryPool.Block;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceEvent;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;

/** Buffers and streams in the primary context of a rank's GPU. */
public final class CudaDevice implements Device {
    private final GpuResources gpu;
    private final Map<Block, Buffer> buffers = new ConcurrentHashMap<>();
    private final Set<CudaStream> streams = ConcurrentHashMap.newKeySet();
    private final Queue<Block> retired = new ConcurrentLinkedQueue<>();
    private final ByteOrderCheck byteOrder = new ByteOrderCheck();
    private volatile boolean closed;

    public CudaDevice(GpuResources gpu) {
        this.gpu = gpu;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.CUDA;
    }

    @Override
    public Buffer allocate(DataType type, long count) {
        checkOpen();
        if (count < 0 || count > Long.MAX_VALUE / type.bytes()) {
            throw new IllegalArgumentException("a buffer cannot hold " + count + " " + type + " elements");
        }
        recycle();
        Block block = gpu.memory().take(count * type.bytes());
        Buffer buffer = Buffer.owning(MemoryKind.CUDA, block.address(), type, count, () -> retire(block));
        buffers.put(block, buffer);
        if (count > 0) {
            gpu.courier().zero(block.address(), buffer.byteSize());
        }
        return buffer;
    }

    private void retire(Block block) {
        buffers.remove(block);
        retired.add(block);
        recycle();
    }

    /**
     * Returns a closed buffer's memory to the pool. The engine's own kernels may use a buffer on any stream, so the
     * memory waits for them all, and for the end of a capture, during which a stream cannot say when it is done. Peers
     * read it only while a kernel here waits for them.
     */
    private void recycle() {
        if (closed || retired.isEmpty() || streams.stream().anyMatch(CudaStream::isBeyondFences)) {
            return;
        }
        streams.removeIf(CudaStream::hasEnded);
        List<Block> blocks =
                Stream.generate(retired::poll).takeWhile(Objects::nonNull).toList();
        List<DeviceEvent> events =
                streams.stream().flatMap(stream -> stream.fence().stream()).toList();
        gpu.memory().after(events, () -> blocks.forEach(gpu.memory()::give));
    }

    @Override
    public DeviceStream newStream() {
        checkOpen();
        return track(new CudaStream(gpu, gpu.driver().streams().newStream(), true, byteOrder));
    }

    @Override
    public DeviceStream wrapStream(long handle) {
        checkOpen();
        return track(new CudaStream(gpu, handle, false, byteOrder));
    }

    private DeviceStream track(CudaStream stream) {
        streams.removeIf(CudaStream::hasEnded);
        streams.add(stream);
        return stream;
    }

    @Override
    public void copy(Buffer source, long sourceOffset, Buffer destination, long destinationOffset, long count) {
        checkOpen();
        byteOrder.warn(source);
        byteOrder.warn(destination);
        Buffer from = LocalOperationChecks.part(source, sourceOffset, count);
        Buffer to = LocalOperationChecks.part(destination, destinationOffset, count);
        if (!LocalOperationChecks.checkCopy(from, to)) {
            return;
        }
        if (from.kind() == MemoryKind.HOST && to.kind() == MemoryKind.HOST) {
            to.segment().copyFrom(from.segment());
        } else if (from.kind() == MemoryKind.HOST) {
            gpu.courier().upload(from.segment(), to.address());
        } else if (to.kind() == MemoryKind.HOST) {
            gpu.courier().download(from.address(), to.segment());
        } else {
            gpu.courier()
                    .run(stream -> gpu.driver().streams().copy(stream, from.address(), to.address(), to.byteSize()));
        }
    }

    @Override
    public void reduce(
            Buffer source,
            long sourceOffset,
            int parts,
            Buffer destination,
            long destinationOffset,
            long count,
            ReduceOp op) {
        checkOpen();
        Buffer to = LocalOperationChecks.part(destination, destinationOffset, count);
        gpu.courier().run(LocalOperationChecks.reduction(gpu, source, sourceOffset, parts, to, op));
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the CUDA device is closed");
        }
    }

    @Override
    public void close() {
        closed = true;
        buffers.values().forEach(Buffer::close);
        streams.forEach(CudaStream::close);
    }
}

package dev.muster.context;

import dev.muster.Communicator;
import dev.muster.internal.call.CompoundCall;
import dev.muster.internal.memory.ArenaInterrupts;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import java.util.ArrayList;
import java.util.List;

/**
 * The checks on the buffers of one call. All run before any buffer is touched, so that a refused argument does not fail
 * the group.
 */
final class BufferChecks {
    private record Use(String role, Buffer buffer, boolean written) {}

    private final MemoryKind kind;
    private final DataType type;
    private final List<Use> uses = new ArrayList<>();

    BufferChecks(MemoryKind kind, DataType type) {
        this.kind = kind;
        this.type = type;
    }

    BufferChecks reads(String role, Buffer buffer, long count) {
        return add(new Use(role, buffer, false), count);
    }

    BufferChecks writes(String role, Buffer buffer, long count) {
        return add(new Use(role, buffer, true), count);
    }

    private BufferChecks add(Use use, long count) {
        Buffer buffer = use.buffer();
        if (!buffer.isOpen()) {
            throw new IllegalStateException("the buffer for " + use.role() + " is closed");
        }
        if (buffer.kind() != kind || buffer.type() != type || buffer.count() != count) {
            throw new IllegalArgumentException("the buffer for " + use.role() + " must hold " + count + " " + type
                    + " in " + kind + " memory, but is " + buffer
                    + (buffer.count() > count ? "; to use part of a buffer, slice it" : ""));
        }
        if (use.written() && kind == MemoryKind.HOST && buffer.segment().isReadOnly()) {
            throw new IllegalArgumentException("the buffer for " + use.role() + " is written, but is read-only");
        }
        for (Use other : uses) {
            if ((use.written() || other.written())
                    && buffer.overlaps(
                            0, count, other.buffer(), 0, other.buffer().count())) {
                throw new IllegalArgumentException("the buffers for " + other.role() + " and " + use.role()
                        + " overlap; give each its own memory");
            }
        }
        uses.add(use);
        return this;
    }

    /** Checks the byte order of buffers whose elements the call computes with. */
    void checkOperands(ByteOrderCheck byteOrder) {
        for (Use use : uses) {
            if (!use.written()) {
                byteOrder.checkOperands(use.buffer(), 0, use.buffer().count());
            }
        }
        uses.forEach(use -> byteOrder.warn(use.buffer()));
    }

    /** Runs the call that these buffers belong to, and fails the group if this member cannot do its part. */
    void runOn(Communicator group, Runnable call) {
        CompoundCall.run(call, cause -> {
            group.fail(cause);
            uses.forEach(use -> ArenaInterrupts.clearIfClosed(use.buffer()));
        });
    }
}

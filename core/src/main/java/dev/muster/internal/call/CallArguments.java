package dev.muster.internal.call;

import static java.util.Objects.requireNonNull;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.internal.backend.CallSignature;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of one call. Each setter checks what it is given, and throws before anything has been communicated, so
 * a refusal fails nothing. The type, and the root if there is one, are set before the buffers.
 */
public final class CallArguments {
    private static final int NO_MESSAGE = -1;

    private final GroupInfo group;
    private final int self;
    private final int size;
    private final ArgumentChecks checks;
    private final ByteOrderCheck byteOrder;
    private final Map<DataType, Buffer> empty = new EnumMap<>(DataType.class);
    private final BufferRange source;
    private final BufferRange destination;
    private final CheckedBatch transfers;
    private Operation operation = Operation.BARRIER;
    private DataType type = DataType.UINT8;
    private ReduceOp reduceOp = ReduceOp.SUM;
    private int root;
    private long count;
    private long header;
    private long logHeader;
    private long logCount;

    /** The length of the message that a broadcast carries, which is 0 on its receivers, or {@link #NO_MESSAGE}. */
    private int messageBytes = NO_MESSAGE;

    CallArguments(GroupInfo group, ByteOrderCheck byteOrder) {
        this.group = group;
        self = group.rank();
        size = group.size();
        this.byteOrder = byteOrder;
        checks = new ArgumentChecks(group);
        for (DataType each : DataType.values()) {
            empty.put(each, emptyBuffer(each));
        }
        source = new BufferRange(group.size(), emptyBuffer(type));
        destination = new BufferRange(group.size(), emptyBuffer(type));
        transfers = new CheckedBatch(group.rank(), checks, byteOrder);
    }

    private Buffer emptyBuffer(DataType type) {
        MemoryKind kind = group.device().kind();
        return kind == MemoryKind.HOST ? Buffer.wrap(MemorySegment.NULL, type) : Buffer.wrap(kind, 0, type, 0);
    }

    /** Starts the arguments of another call, with no buffers. */
    void reset(Operation operation) {
        if (this.operation == Operation.EXCHANGE) {
            transfers.clear();
        }
        // A store of a reference costs a barrier of the collector's, and most calls are like the one before.
        if (this.operation != operation) {
            this.operation = operation;
            reduceOp = ReduceOp.SUM;
            type = DataType.UINT8;
        }
        root = 0;
        count = 0;
        messageBytes = NO_MESSAGE;
        source.unset();
        destination.unset();
    }

    /** Drops the buffers, which a record that waits to be used again would otherwise keep from being collected. */
    void forget() {
        Buffer none = requireNonNull(empty.get(type));
        source.setRun(none, 0, 0);
        destination.setRun(none, 0, 0);
        transfers.clear();
    }

    /** Takes the call's type from a buffer that every member gives. */
    public CallArguments typeOf(Buffer buffer) {
        if (type != buffer.type()) {
            type = buffer.type();
        }
        return this;
    }

    public CallArguments reduceOp(ReduceOp reduceOp) {
        checks.checkReduction(requireNonNull(reduceOp, "op"));
        if (this.reduceOp != reduceOp) {
            this.reduceOp = reduceOp;
        }
        return this;
    }

    public CallArguments root(int root) {
        checks.checkMember("root", root);
        this.root = root;
        return this;
    }

    /** Marks a broadcast as one that carries a message, or part of one. Only the root knows its length. */
    CallArguments message(int bytes) {
        messageBytes = bytes;
        return this;
    }

    public boolean isRoot() {
        return root == group.rank();
    }

    /** Sets the size of a block, for the setters that follow and take no counts of their own. */
    public CallArguments count(long count) {
        this.count = count;
        return this;
    }

    public CallArguments source(@Nullable Buffer buffer, long offset) {
        source.setRun(readable(buffer), offset, count);
        return this;
    }

    public CallArguments sourceBlocks(@Nullable Buffer buffer, long offset) {
        source.setBlocks(readable(buffer), offset, count);
        return this;
    }

    public CallArguments sourceBlocks(Buffer buffer, long offset, long[] counts) {
        source.setBlocks(readable(buffer), offset, counts);
        return this;
    }

    /** Sets a source as large as this member's block of the destination. */
    public CallArguments sourceOfOwnBlock(Buffer buffer, long offset) {
        source.setRun(readable(buffer), offset, destination.count(group.rank()));
        return this;
    }

    public CallArguments destination(@Nullable Buffer buffer, long offset) {
        destination.setRun(writable(buffer), offset, count);
        return this;
    }

    public CallArguments destinationBlocks(@Nullable Buffer buffer, long offset) {
        destination.setBlocks(writable(buffer), offset, count);
        return this;
    }

    public CallArguments destinationBlocks(Buffer buffer, long offset, long[] counts) {
        destination.setBlocks(writable(buffer), offset, counts);
        return this;
    }

    /** Sets a destination as large as this member's block of the source. */
    public CallArguments destinationOfOwnBlock(Buffer buffer, long offset) {
        destination.setRun(writable(buffer), offset, source.count(group.rank()));
        return this;
    }

    public void batch(Batch batch) {
        transfers.set(batch);
    }

    public void send(Buffer buffer, long offset, long count, int peer) {
        transfers.setSend(buffer, offset, count, peer);
    }

    public void receive(Buffer buffer, long offset, long count, int peer) {
        transfers.setReceive(buffer, offset, count, peer);
    }

    private Buffer writable(@Nullable Buffer buffer) {
        Buffer checked = readable(buffer);
        checks.checkWritable(checked);
        return checked;
    }

    @SuppressWarnings("ReferenceEquality") // The buffer of a call in place is checked once.
    private Buffer readable(@Nullable Buffer buffer) {
        if (buffer == null) {
            throw new IllegalArgumentException(operation + " needs a buffer on this rank, but was given null");
        }
        if (source.isSet() && buffer == source.buffer()) {
            return buffer;
        }
        if (buffer.type() != type) {
            throw new IllegalArgumentException(
                    operation + " needs buffers of one type, but was given " + type + " and " + buffer.type());
        }
        checks.checkReadable(buffer);
        return buffer;
    }

    /** Makes empty what was not set, and checks what depends on both buffers. */
    void complete() {
        if (!source.isSet() || !destination.isSet()) {
            emptyWhatIsUnset();
        }
        if (operation == Operation.ALL_TO_ALL) {
            checkOwnBlock();
        }
        if (!isInPlace() && source.overlaps(destination)) {
            throw new IllegalArgumentException("the source and the destination overlap, and " + inPlaceRule());
        }
        if (source.buffer().hasReversedOrder() || destination.buffer().hasReversedOrder()) {
            checkByteOrder();
        }
    }

    private void emptyWhatIsUnset() {
        Buffer none = requireNonNull(empty.get(type));
        if (!source.isSet()) {
            source.setRun(none, 0, 0);
        }
        if (!destination.isSet()) {
            destination.setRun(none, 0, 0);
        }
    }

    private void checkOwnBlock() {
        if (source.count(self) != destination.count(self)) {
            throw new IllegalArgumentException("all-to-all would have rank " + self + " send itself "
                    + source.count(self) + " elements and receive " + destination.count(self));
        }
    }

    /** Computes the {@link CallSignature} of the call that has these arguments, and the one by which logs show it. */
    void sign(Call call) {
        if (isUneven()) {
            header = CallSignature.computeHeader(call, size);
            logCount = CallSignature.countOf(call, size);
        } else {
            header = CallSignature.evenHeader(operation, type, reduceOp, root);
            logCount = count;
        }
        logHeader = header;
        if (messageBytes != NO_MESSAGE) {
            header = CallSignature.asMessage(header);
            logHeader = CallSignature.logHeaderOfMessage(header, isRoot());
            logCount = messageBytes;
        } else if (operation == Operation.EXCHANGE && transfers.remote().size() > 0) {
            logHeader = CallSignature.logHeaderOf(transfers.remote());
            logCount = transfers.remote().get(0).count();
        }
    }

    long header() {
        return header;
    }

    long logHeader() {
        return logHeader;
    }

    long logCount() {
        return logCount;
    }

    private void checkByteOrder() {
        boolean reduces = switch (operation) {
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> group.size() > 1;
            default -> false;
        };
        if (reduces) {
            byteOrder.checkOperands(source.buffer(), source.offset(), source.total());
        }
        forEachBuffer(byteOrder::warn);
    }

    private boolean isInPlace() {
        Buffer from = source.buffer();
        Buffer to = destination.buffer();
        return switch (operation) {
            case ALL_GATHER, GATHER -> from.coincides(source.offset(), to, destination.offset(self));
            case REDUCE_SCATTER, SCATTER -> from.coincides(source.offset(self), to, destination.offset());
            case ALL_TO_ALL -> false;
            default -> from.coincides(source.offset(), to, destination.offset());
        };
    }

    private String inPlaceRule() {
        return operation
                + switch (operation) {
                    case ALL_GATHER, GATHER ->
                        " is in place only if the source is this rank's block of the destination";
                    case REDUCE_SCATTER, SCATTER ->
                        " is in place only if the destination is this rank's block of the source";
                    case ALL_TO_ALL -> " is never in place";
                    default -> " is in place only if they start at the same element";
                };
    }

    void forEachBuffer(Consumer<Buffer> action) {
        action.accept(source.buffer());
        action.accept(destination.buffer());
        transfers.forEachBuffer(action);
    }

    /** Returns the larger of what this member gives and what it gets. */
    long bytes() {
        return operation == Operation.EXCHANGE
                ? transfers.bytes()
                : Math.max(source.total(), destination.total()) * type.bytes();
    }

    boolean isUneven() {
        return source.isUneven() || destination.isUneven();
    }

    Operation operation() {
        return operation;
    }

    DataType type() {
        return type;
    }

    ReduceOp reduceOp() {
        return reduceOp;
    }

    int root() {
        return root;
    }

    long count() {
        return count;
    }

    BufferRange source() {
        return source;
    }

    BufferRange destination() {
        return destination;
    }

    CheckedBatch transfers() {
        return transfers;
    }
}

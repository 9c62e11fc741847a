package dev.muster.internal.call;

import dev.muster.collective.Call.Blocks;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.Operation;
import dev.muster.internal.backend.CoreCall;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.DeviceStream;
import dev.muster.memory.LocalOperations;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A call from the moment its arguments are checked until it has run. Records are used again, so calls allocate nothing.
 */
final class CallRecord implements CoreCall {
    private final Endpoint endpoint;
    private final CallArguments arguments;
    private final long timeoutNanos;
    private long sequence;
    private String label = "";
    private int labelNumber = -1;
    private boolean timed;
    private boolean started;
    private long startedAt;
    private @Nullable DeviceStream stream;
    private @Nullable Runnable watch;
    private CallRecorder.@Nullable Span span;

    CallRecord(Endpoint endpoint) {
        this.endpoint = endpoint;
        this.arguments = new CallArguments(endpoint.group(), endpoint.byteOrder());
        this.timeoutNanos = TimeUnit.NANOSECONDS.convert(endpoint.group().timeout());
    }

    CallArguments arguments() {
        return arguments;
    }

    void issue(long sequence, boolean timed) {
        this.sequence = sequence;
        this.timed = timed;
    }

    /** Checks what depends on all arguments, and computes the signature. */
    void complete() {
        arguments.complete();
        arguments.sign(this);
    }

    @SuppressWarnings("ReferenceEquality") // Only to skip the collector's barrier when nothing changes.
    void setLabel(String name, int number) {
        if (label != name) {
            label = name;
        }
        labelNumber = number;
    }

    String label() {
        return labelNumber < 0 ? label : label + " " + labelNumber;
    }

    String algorithm() {
        return endpoint.lastAlgorithm();
    }

    void setStream(DeviceStream stream) {
        this.stream = stream;
    }

    void beginSpan() {
        if (CallRecorder.isStarted()) {
            span = CallRecorder.begin(endpoint.group());
        }
    }

    void endSpan(@Nullable CommunicationException failure) {
        CallRecorder.Span begun = span;
        if (begun != null) {
            span = null;
            begun.finish(endpoint.group(), this, failure);
        }
    }

    /**
     * Reading the clock costs a tenth of a small call, so unless it is traced a call's time counts from its first wait.
     */
    void startClock() {
        started = endpoint.isTraced();
        startedAt = started ? System.nanoTime() : 0;
    }

    long elapsedNanos() {
        long now = System.nanoTime();
        if (!started) {
            started = true;
            startedAt = now;
        }
        return now - startedAt;
    }

    @Override
    public Operation operation() {
        return arguments.operation();
    }

    @Override
    public long sequence() {
        return sequence;
    }

    @Override
    public DataType type() {
        return arguments.type();
    }

    @Override
    public ReduceOp reduceOp() {
        return arguments.reduceOp();
    }

    @Override
    public int root() {
        return arguments.root();
    }

    @Override
    public Buffer source() {
        return arguments.source().buffer();
    }

    @Override
    public long sourceOffset() {
        return arguments.source().offset();
    }

    @Override
    public Buffer destination() {
        return arguments.destination().buffer();
    }

    @Override
    public long destinationOffset() {
        return arguments.destination().offset();
    }

    @Override
    public boolean isUneven() {
        return arguments.isUneven();
    }

    @Override
    public long count() {
        return arguments.count();
    }

    @Override
    public Blocks sourceBlocks() {
        return arguments.source();
    }

    @Override
    public Blocks destinationBlocks() {
        return arguments.destination();
    }

    @Override
    public DeviceStream stream() {
        if (stream == null) {
            throw new IllegalStateException("a call on host memory has no stream: finish it before returning");
        }
        return stream;
    }

    @Override
    public LocalOperations local() {
        return endpoint.group().device().kind() == MemoryKind.HOST
                ? endpoint.group().device()
                : stream();
    }

    @Override
    public long remainingNanos() {
        return timed ? timeoutNanos - elapsedNanos() : Long.MAX_VALUE;
    }

    @Override
    public void checkAborted() {
        endpoint.checkAborted();
        if (watch != null) {
            watch.run();
        }
    }

    /** Sets what else may end the backend's waits, by throwing, or removes it. */
    void setWatch(@Nullable Runnable watch) {
        this.watch = watch;
    }

    @Override
    public void composeOn(Collective transport) {
        endpoint.compose(this, transport);
    }

    @Override
    public long header() {
        return arguments.header();
    }

    @Override
    public void setAlgorithm(String name) {
        endpoint.setAlgorithm(name);
    }
}

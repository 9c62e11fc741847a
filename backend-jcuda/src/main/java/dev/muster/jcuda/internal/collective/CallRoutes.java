package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.jcuda.internal.collective.BufferRegistry.Registration;
import dev.muster.memory.Buffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What a collective call gives to each member and gets from it, in bytes. Filled anew for each call. */
final class CallRoutes {
    private static final int VECTOR_BYTES = 16;

    private final int self;
    private final long[] send;
    private final long[] sendBytes;
    private final long[] receive;
    private final long[] receiveBytes;

    CallRoutes(int self, int size) {
        this.self = self;
        send = new long[size];
        sendBytes = new long[size];
        receive = new long[size];
        receiveBytes = new long[size];
    }

    void describe(Call call) {
        Arrays.fill(send, 0);
        Arrays.fill(sendBytes, 0);
        Arrays.fill(receive, 0);
        Arrays.fill(receiveBytes, 0);
        for (int member = 0; member < send.length; member++) {
            describeSend(call, member);
            describeReceive(call, member);
        }
    }

    private void describeSend(Call call, int to) {
        boolean root = self == call.root();
        long offset = call.sourceOffset();
        switch (call.operation()) {
            case ALL_REDUCE -> send(call, to, offset, call.count());
            case REDUCE, GATHER -> send(call, to, offset, to == call.root() ? call.count() : 0);
            case BROADCAST -> send(call, to, offset, root ? call.count() : 0);
            case ALL_GATHER -> send(call, to, offset, call.destinationBlocks().count(self));
            case REDUCE_SCATTER, ALL_TO_ALL -> sendBlock(call, to);
            case SCATTER -> {
                if (root) {
                    sendBlock(call, to);
                }
            }
            case BARRIER, REGISTER, EXCHANGE -> {}
        }
    }

    /** A reduction has one destination, which is on the member's own route. */
    private void describeReceive(Call call, int from) {
        boolean root = self == call.root();
        long offset = call.destinationOffset();
        switch (call.operation()) {
            case ALL_REDUCE -> receive(call, from, offset, call.count());
            case REDUCE -> receive(call, from, offset, root ? call.count() : 0);
            case REDUCE_SCATTER ->
                receive(call, from, offset, call.sourceBlocks().count(self));
            case BROADCAST, SCATTER -> receive(call, from, offset, from == call.root() ? call.count() : 0);
            case ALL_GATHER, ALL_TO_ALL -> receiveBlock(call, from);
            case GATHER -> {
                if (root) {
                    receiveBlock(call, from);
                }
            }
            case BARRIER, REGISTER, EXCHANGE -> {}
        }
    }

    private void sendBlock(Call call, int to) {
        Blocks blocks = call.sourceBlocks();
        send(call, to, blocks.offset(to), blocks.count(to));
    }

    private void receiveBlock(Call call, int from) {
        Blocks blocks = call.destinationBlocks();
        receive(call, from, blocks.offset(from), blocks.count(from));
    }

    private void send(Call call, int to, long offset, long count) {
        send[to] = address(call.source(), offset, count);
        sendBytes[to] = count * call.type().bytes();
    }

    private void receive(Call call, int from, long offset, long count) {
        receive[from] = address(call.destination(), offset, count);
        receiveBytes[from] = count * call.type().bytes();
    }

    /** An argument that a call lacks is an empty buffer, which need not have an address. */
    static long address(Buffer buffer, long offset, long count) {
        return count == 0 ? 0 : buffer.address() + offset * buffer.type().bytes();
    }

    /** Turns the routes of an all-reduce into those of its two shots: a block of whole vectors for each member. */
    void splitIntoBlocks() {
        long total = sendBytes[self];
        long block = Math.ceilDiv(total, (long) VECTOR_BYTES * send.length) * VECTOR_BYTES;
        for (int member = 0; member < send.length; member++) {
            long start = Math.min(total, member * block);
            send[member] += start;
            receive[member] += start;
            sendBytes[member] = Math.min(block, total - start);
            receiveBytes[member] = sendBytes[member];
        }
    }

    boolean isInPlace() {
        return send[self] == receive[self];
    }

    long longestSend() {
        return longest(sendBytes);
    }

    long longestReceive() {
        return longest(receiveBytes);
    }

    private static long longest(long[] sizes) {
        long longest = 0;
        for (long size : sizes) {
            longest = Math.max(longest, size);
        }
        return longest;
    }

    /** Returns the registration that covers all that this member sends, if it sends anything and there is one. */
    @Nullable
    Registration source(BufferRegistry registry) {
        long start = Long.MAX_VALUE;
        long end = 0;
        for (int member = 0; member < send.length; member++) {
            if (sendBytes[member] > 0) {
                start = Math.min(start, send[member]);
                end = Math.max(end, send[member] + sendBytes[member]);
            }
        }
        return end == 0 ? null : registry.covering(start, end - start);
    }

    /** Writes {@code Route}s of {@code layout.cuh}: this member's own, and then every member's. */
    void write(ByteBuffer parameters, @Nullable Registration loan) {
        write(parameters, self, loan);
        for (int member = 0; member < send.length; member++) {
            write(parameters, member, loan);
        }
    }

    /** An empty route is exposed at an address that nothing reads. */
    private void write(ByteBuffer parameters, int member, @Nullable Registration loan) {
        long lent = loan == null ? 0 : sendBytes[member] == 0 ? VECTOR_BYTES : loan.translate(member, send[member]);
        parameters
                .putLong(send[member])
                .putLong(sendBytes[member])
                .putLong(lent)
                .putLong(receive[member])
                .putLong(receiveBytes[member]);
    }
}

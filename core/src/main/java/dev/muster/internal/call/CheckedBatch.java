package dev.muster.internal.call;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.memory.Buffer;
import dev.muster.memory.LocalOperations;
import java.util.function.Consumer;

/** A checked copy of a program's batch, split into what a backend moves and what the member sends to itself. */
final class CheckedBatch {
    private final int self;
    private final ArgumentChecks checks;
    private final ByteOrderCheck byteOrder;
    private final Batch single = new Batch();
    private final Batch remote = new Batch();
    private final Batch ownSends = new Batch();
    private final Batch ownReceives = new Batch();
    private long sentBytes;
    private long receivedBytes;

    CheckedBatch(int self, ArgumentChecks checks, ByteOrderCheck byteOrder) {
        this.self = self;
        this.checks = checks;
        this.byteOrder = byteOrder;
    }

    void clear() {
        single.clear();
        remote.clear();
        ownSends.clear();
        ownReceives.clear();
        sentBytes = 0;
        receivedBytes = 0;
    }

    void setSend(Buffer buffer, long offset, long count, int peer) {
        set(single.clear().send(buffer, offset, count, peer));
    }

    void setReceive(Buffer buffer, long offset, long count, int peer) {
        set(single.clear().receive(buffer, offset, count, peer));
    }

    void set(Batch batch) {
        for (int i = 0; i < batch.size(); i++) {
            Transfer transfer = batch.get(i);
            add(transfer);
            for (int earlier = 0; earlier < i; earlier++) {
                checkApart(batch.get(earlier), transfer);
            }
        }
        checkOwnPairs();
    }

    private void add(Transfer transfer) {
        Buffer buffer = transfer.buffer();
        checks.checkMember("peer", transfer.peer());
        checks.checkReadable(buffer);
        if (!transfer.isSend()) {
            checks.checkWritable(buffer);
        }
        buffer.checkRange(transfer.offset(), transfer.count());
        byteOrder.warn(buffer);
        long bytes = transfer.count() * buffer.type().bytes();
        if (transfer.isSend()) {
            sentBytes += bytes;
            (transfer.peer() == self ? ownSends : remote).add(transfer);
        } else {

            receivedBytes += bytes;
            (transfer.peer() == self ? ownReceives : remote).add(transfer);
        }
    }

    private static void checkApart(Transfer a, Transfer b) {
        if (!(a.isSend() && b.isSend())
                && a.buffer().overlaps(a.offset(), a.count(), b.buffer(), b.offset(), b.count())) {
            throw new IllegalArgumentException(a + " and " + b + " overlap; only sends may share memory");
        }
    }

    private void checkOwnPairs() {
        if (ownSends.size() != ownReceives.size()) {
            throw new IllegalArgumentException("rank " + self + " would send to itself " + ownSends.size()
                    + " times and receive from itself " + ownReceives.size() + " times; pair them in one batch");
        }
        for (int i = 0; i < ownSends.size(); i++) {
            Transfer send = ownSends.get(i);
            Transfer receive = ownReceives.get(i);
            if (send.count() != receive.count()
                    || send.buffer().type() != receive.buffer().type()) {
                throw new IllegalArgumentException(send + " does not match " + receive);
            }
        }
    }

    Batch remote() {
        return remote;
    }

    long bytes() {
        return Math.max(sentBytes, receivedBytes);
    }

    void copyOwn(LocalOperations local) {
        for (int i = 0; i < ownSends.size(); i++) {
            Transfer send = ownSends.get(i);
            Transfer receive = ownReceives.get(i);
            local.copy(send.buffer(), send.offset(), receive.buffer(), receive.offset(), send.count());
        }
    }

    void forEachBuffer(Consumer<Buffer> action) {
        forEachBuffer(remote, action);
        forEachBuffer(ownSends, action);
        forEachBuffer(ownReceives, action);
    }

    private static void forEachBuffer(Batch batch, Consumer<Buffer> action) {
        for (int i = 0; i < batch.size(); i++) {
            action.accept(batch.get(i).buffer());
        }
    }
}

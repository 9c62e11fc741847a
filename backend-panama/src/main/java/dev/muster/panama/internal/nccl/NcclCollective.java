package dev.muster.panama.internal.nccl;

import static dev.muster.panama.internal.nccl.NcclArguments.at;
import static dev.muster.panama.internal.nccl.NcclArguments.operand;
import static dev.muster.panama.internal.nccl.NcclArguments.reduction;
import static dev.muster.panama.internal.nccl.NcclArguments.stream;
import static dev.muster.panama.internal.nccl.NcclArguments.type;
import static java.lang.foreign.MemorySegment.NULL;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.panama.internal.bindings.Nccl;
import java.lang.foreign.MemorySegment;

/**
 * One member's end of a group. Each operation is one NCCL group. All-to-all, gather and scatter are left to be composed,
 * as one group of sends and receives: that is how NCCL runs them too, from 2.28 on.
 */
final class NcclCollective implements Collective {
    private final NcclWatchdog keeper;
    private final Buffer token;
    private final int self;
    private final int size;

    /** Takes over one element of device memory, for barriers. */
    NcclCollective(NcclWatchdog keeper, Buffer token, int self, int size) {
        this.keeper = keeper;
        this.token = token;
        this.self = self;
        this.size = size;
    }

    @Override
    public void exchange(Call call, Batch batch) {
        MemorySegment stream = stream(call);
        keeper.enqueue(call, comm -> {
            for (int i = 0; i < batch.size(); i++) {
                if (batch.get(i).count() > 0) {
                    post(batch.get(i), comm, stream);
                }
            }
        });
    }

    private static void post(Transfer transfer, MemorySegment comm, MemorySegment stream) {
        MemorySegment data = at(transfer.buffer(), transfer.offset());
        int type = type(transfer.buffer().type());
        if (transfer.isSend()) {
            NcclLibrary.check("ncclSend", Nccl.ncclSend(data, transfer.count(), type, transfer.peer(), comm, stream));
        } else {
            NcclLibrary.check("ncclRecv", Nccl.ncclRecv(data, transfer.count(), type, transfer.peer(), comm, stream));
        }
    }

    @Override
    public void allReduce(Call call) {
        reduceEvenly(call, "ncclAllReduce", Nccl::ncclAllReduce);
    }

    @Override
    public void reduceScatter(Call call) {
        if (!call.isUneven()) {
            reduceEvenly(call, "ncclReduceScatter", Nccl::ncclReduceScatter);
            return;
        }
        Blocks blocks = call.sourceBlocks();
        MemorySegment stream = stream(call);
        keeper.enqueue(call, comm -> {
            for (int root = 0; root < size; root++) {
                postReduce(call, blocks.offset(root), blocks.count(root), root, comm, stream);
            }
        });
    }

    /** The signature that NCCL's all-reduce and reduce-scatter share. */
    private interface Reduction {
        int post(
                MemorySegment source,
                MemorySegment destination,
                long count,
                int type,
                int op,
                MemorySegment comm,
                MemorySegment stream);
    }

    private void reduceEvenly(Call call, String function, Reduction reduction) {
        if (call.count() == 0) {
            return;
        }
        MemorySegment source = operand(call.source(), call.sourceOffset());
        MemorySegment destination = operand(call.destination(), call.destinationOffset());
        MemorySegment stream = stream(call);
        int op = reduction(call.reduceOp());
        keeper.enqueue(
                call,
                comm -> NcclLibrary.check(
                        function,
                        reduction.post(source, destination, call.count(), type(call.type()), op, comm, stream)));
    }

    @Override
    public void reduce(Call call) {
        MemorySegment stream = stream(call);
        keeper.enqueue(call, comm -> postReduce(call, call.sourceOffset(), call.count(), call.root(), comm, stream));
    }

    private void postReduce(
            Call call, long sourceOffset, long count, int root, MemorySegment comm, MemorySegment stream) {
        if (count > 0) {
            MemorySegment source = operand(call.source(), sourceOffset);
            MemorySegment destination = self == root ? operand(call.destination(), call.destinationOffset()) : NULL;
            int op = reduction(call.reduceOp());
            NcclLibrary.check(
                    "ncclReduce",
                    Nccl.ncclReduce(source, destination, count, type(call.type()), op, root, comm, stream));
        }
    }

    @Override
    public void broadcast(Call call) {
        MemorySegment stream = stream(call);
        keeper.enqueue(
                call, comm -> postBroadcast(call, call.destinationOffset(), call.count(), call.root(), comm, stream));
    }

    private void postBroadcast(
            Call call, long destinationOffset, long count, int root, MemorySegment comm, MemorySegment stream) {
        if (count > 0) {
            MemorySegment destination = at(call.destination(), destinationOffset);
            MemorySegment source = self == root ? at(call.source(), call.sourceOffset()) : destination;
            NcclLibrary.check(
                    "ncclBroadcast",
                    Nccl.ncclBroadcast(source, destination, count, type(call.type()), root, comm, stream));
        }
    }

    @Override
    public void allGather(Call call) {
        MemorySegment stream = stream(call);
        if (call.isUneven()) {
            Blocks blocks = call.destinationBlocks();
            keeper.enqueue(call, comm -> {
                for (int root = 0; root < size; root++) {
                    postBroadcast(call, blocks.offset(root), blocks.count(root), root, comm, stream);
                }
            });
        } else if (call.count() > 0) {
            MemorySegment source = at(call.source(), call.sourceOffset());
            MemorySegment destination = at(call.destination(), call.destinationOffset());
            keeper.enqueue(
                    call,
                    comm -> NcclLibrary.check(
                            "ncclAllGather",
                            Nccl.ncclAllGather(source, destination, call.count(), type(call.type()), comm, stream)));
        }
    }

    /** No member has the result of an all-reduce before all have joined it. */
    @Override
    public void barrier(Call call) {
        MemorySegment data = at(token, 0);
        MemorySegment stream = stream(call);
        keeper.enqueue(
                call,
                comm -> NcclLibrary.check(
                        "ncclAllReduce",
                        Nccl.ncclAllReduce(data, data, 1, type(token.type()), Nccl.ncclSum(), comm, stream)));
    }

    @Override
    public void check() {
        keeper.check();
    }

    @Override
    public void abort(CommunicationException cause) {
        keeper.abort(cause);
    }

    @Override
    public void close() {
        try (token) {
            keeper.close();
        }
    }
}

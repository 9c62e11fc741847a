package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Operation;
import dev.muster.cuda.internal.KernelCodes;
import dev.muster.internal.backend.CallSignature;
import dev.muster.jcuda.internal.collective.BufferRegistry.Registration;
import dev.muster.jcuda.internal.driver.CudaKernel;
import dev.muster.jcuda.internal.driver.KernelModule;
import dev.muster.jcuda.internal.driver.KernelModule.Arguments;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.MusterException;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Turns each call into one kernel launch. The kernel and the number of lanes follow from what all members know alike.
 * Each member decides alone how many blocks it launches, and whether peers read its source in place or from its stage;
 * its kernel tells them which.
 */
final class CollectiveLauncher {
    // Mode and the capacities of Exchange, in the CUDA source.
    private static final int PLAIN = 0;
    private static final int PAIRWISE = 1;
    private static final int TWO_SHOT = 2;
    private static final int SHORT_BATCH = 32;
    private static final int LONG_BATCH = 1000;

    private final KernelModule kernels;
    private final KernelParameters parameters;
    private final CudaIpcTuning tuning;
    private final BufferRegistry registry;
    private final CallRoutes routes;
    private final BlockBudget budget;
    private final Map<DataType, CudaKernel> sums;
    private final Map<DataType, CudaKernel> packetSums;

    CollectiveLauncher(
            KernelModule kernels,
            BlockBudget budget,
            KernelParameters parameters,
            CudaIpcTuning tuning,
            BufferRegistry registry,
            int self) {
        this.kernels = kernels;
        this.budget = budget;
        sums = sums(CudaKernel.REDUCE, tuning.members());
        packetSums = sums(CudaKernel.PACKETS, tuning.members());
        this.parameters = parameters;
        this.tuning = tuning;
        this.registry = registry;
        routes = new CallRoutes(self, tuning.members());
    }

    private static Map<DataType, CudaKernel> sums(CudaKernel general, int members) {
        Map<DataType, CudaKernel> sums = new EnumMap<>(DataType.class);
        for (DataType type : DataType.values()) {
            general.forSums(type, members).ifPresent(kernel -> sums.put(type, kernel));
        }
        return sums;
    }

    /** Returns the kernel that was compiled for this very call if there is one, and otherwise the general one. */
    private CudaKernel specialise(CudaKernel general, Call call) {
        if (general == CudaKernel.MOVE || call.reduceOp() != ReduceOp.SUM) {
            return general;
        }
        return (general == CudaKernel.PACKETS ? packetSums : sums).getOrDefault(call.type(), general);
    }

    void allReduce(Call call) {
        routes.describe(call);
        long bytes = routes.longestSend();
        if (tuning.fitsPackets(bytes)) {
            launch(CudaKernel.PACKETS, call, PLAIN, null);
        } else if (tuning.suitsOneShot(bytes)) {
            // In place, the result would overwrite what peers are still reading.
            launch(CudaKernel.REDUCE, call, PLAIN, routes.isInPlace() ? null : routes.source(registry));
        } else {
            routes.splitIntoBlocks();
            launch(CudaKernel.REDUCE, call, TWO_SHOT, routes.source(registry));
        }
    }

    void reduce(Call call) {
        routes.describe(call);
        launch(CudaKernel.REDUCE, call, PLAIN, routes.source(registry));
    }

    void move(Call call) {
        routes.describe(call);
        boolean pairwise = call.operation() == Operation.ALL_TO_ALL && call.isUneven();
        // A short message is cheaper to stage than to read in place, which takes a second barrier.
        Registration loan = routes.longestSend() > tuning.packetBytes() ? routes.source(registry) : null;
        launch(CudaKernel.MOVE, call, pairwise ? PAIRWISE : PLAIN, loan);
    }

    private void launch(CudaKernel general, Call call, int mode, @Nullable Registration loan) {
        CudaKernel kernel = specialise(general, call);
        long longest = Math.max(routes.longestSend(), routes.longestReceive());
        int lanes = mode == PAIRWISE
                ? tuning.pairwiseLanes()
                : general == CudaKernel.PACKETS ? tuning.packetLanesFor(longest) : tuning.lanesFor(longest);
        // A member that stages makes a reduction go piece by piece, for as long as the longest block lasts.
        long staged = kernel == CudaKernel.MOVE ? routes.longestSend() : longest;
        Arguments arguments = parameters.of(kernel);
        ByteBuffer fields = arguments.bytes();
        fields.putLong(CallSignature.headerOf(call, tuning.members()))
                .putLong(CallSignature.countOf(call, tuning.members()))
                .putInt(KernelCodes.of(call.type()))
                .putInt(KernelCodes.of(call.reduceOp()))
                .putInt(mode)
                .putInt(loan == null || mode == TWO_SHOT ? tuning.rounds(staged, lanes) : 0)
                .putInt(lanes)
                .putInt(0);
        routes.write(fields, loan);
        kernels.launch(
                arguments, budget.blocks(lanes, call.stream()), call.stream().handle());
    }

    /** A batch is never split: a later part could hold the very transfer that an earlier one waits for. */
    void exchange(Call call, Batch batch) {
        if (batch.size() > LONG_BATCH) {
            throw new MusterException("a batch of " + batch.size() + " transfers does not fit one launch; split it into"
                    + " batches of at most " + LONG_BATCH);
        }
        CudaKernel kernel = batch.size() <= SHORT_BATCH ? CudaKernel.EXCHANGE : CudaKernel.LONG_EXCHANGE;
        Arguments arguments = parameters.of(kernel);
        ByteBuffer fields = arguments.bytes().putInt(batch.size()).putInt(0);
        int lanes = 1;
        for (int i = 0; i < batch.size(); i++) {
            lanes = Math.max(lanes, write(fields, batch.get(i)));
        }
        fields.putInt(KernelParameters.GROUP_BYTES + Integer.BYTES, lanes);
        // Each lane takes a thread for each peer and direction.
        int leastBlocks = Math.ceilDiv(lanes, kernels.threads(kernel) / (2 * tuning.members()));
        int blocks = Math.max(leastBlocks, budget.blocks(lanes, call.stream()));
        kernels.launch(arguments, blocks, call.stream().handle());
    }

    /** Writes a {@code Transfer} of {@code layout.cuh}, and returns its lanes. */
    private int write(ByteBuffer fields, Transfer transfer) {
        DataType type = transfer.buffer().type();
        long address = CallRoutes.address(transfer.buffer(), transfer.offset(), transfer.count());
        long bytes = transfer.count() * type.bytes();
        int lanes = tuning.lanesFor(bytes);
        Registration loan =
                transfer.isSend() && bytes > tuning.packetBytes() ? registry.covering(address, bytes) : null;
        fields.putLong(address)
                .putLong(bytes)
                .putLong(loan == null ? 0 : loan.translate(transfer.peer(), address))
                .put((byte) (2 * transfer.peer() + (transfer.isSend() ? 1 : 0)))
                .put((byte) KernelCodes.of(type))
                .putShort((short) lanes)
                .putInt(0);
        return lanes;
    }
}

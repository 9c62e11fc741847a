package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Call.Blocks;
import dev.muster.collective.Operation;
import dev.muster.internal.cuda.KernelCodes;
import dev.muster.jcuda.internal.collective.Registry.Registration;
import dev.muster.jcuda.internal.driver.Kernel;
import dev.muster.jcuda.internal.driver.Kernels;
import dev.muster.jcuda.internal.driver.Kernels.Arguments;
import dev.muster.memory.DataType;
import dev.muster.provider.MusterException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Turns each call into one launch. The kernel and the lanes follow from what all members know alike; whether a member
 * lends its source or stages it is its own affair, which its kernel tells the others.
 */
final class Launcher {
    // Mode and the capacities of Exchange, in the CUDA source.
    private static final int PLAIN = 0;
    private static final int PAIRWISE = 1;
    private static final int TWO_SHOT = 2;
    private static final int SHORT_BATCH = 32;
    private static final int LONG_BATCH = 1000;

    private final Kernels kernels;
    private final Parameters parameters;
    private final Tuning tuning;
    private final Registry registry;
    private final Routes routes;

    Launcher(Kernels kernels, Parameters parameters, Tuning tuning, Registry registry, int self) {
        this.kernels = kernels;
        this.parameters = parameters;
        this.tuning = tuning;
        this.registry = registry;
        routes = new Routes(self, tuning.members());
    }

    void allReduce(Call call) {
        routes.describe(call);
        long bytes = routes.longestSend();
        if (tuning.fitsPackets(bytes)) {
            launch(Kernel.PACKETS, call, PLAIN, null);
        } else if (tuning.suitsOneShot(bytes)) {
            // In place, the result would overwrite what peers are still reading.
            launch(Kernel.REDUCE, call, PLAIN, routes.isInPlace() ? null : routes.source(registry));
        } else {
            routes.splitIntoBlocks();
            launch(Kernel.REDUCE, call, TWO_SHOT, routes.source(registry));
        }
    }

    void reduce(Call call) {
        routes.describe(call);
        launch(Kernel.REDUCE, call, PLAIN, routes.source(registry));
    }

    void move(Call call) {
        routes.describe(call);
        boolean pairwise = call.operation() == Operation.ALL_TO_ALL && call.isUneven();
        // A short message is cheaper to stage than to lend, which takes a second barrier.
        Registration loan = routes.longestSend() > tuning.packetBytes() ? routes.source(registry) : null;
        launch(Kernel.MOVE, call, pairwise ? PAIRWISE : PLAIN, loan);
    }

    private void launch(Kernel kernel, Call call, int mode, @Nullable Registration loan) {
        long longest = Math.max(routes.longestSend(), routes.longestReceive());
        int lanes = mode == PAIRWISE ? tuning.lanes() : tuning.lanesFor(longest);
        // A member that stages makes a reduction go piece by piece, for as long as the longest block lasts.
        long staged = kernel == Kernel.MOVE ? routes.longestSend() : longest;
        Arguments arguments = parameters.of(kernel);
        ByteBuffer fields = arguments.bytes();
        fields.putInt(Signature.wordOf(call))
                .putInt(call.isUneven() && mode != PAIRWISE ? digest(call) : 0)
                .putLong(call.count())
                .putInt(KernelCodes.of(call.type()))
                .putInt(KernelCodes.of(call.reduceOp()))
                .putInt(mode)
                .putInt(loan == null || mode == TWO_SHOT ? tuning.rounds(staged, lanes) : 0);
        routes.write(fields, loan);
        kernels.launch(arguments, lanes, call.stream().handle());
    }

    private int digest(Call call) {
        Blocks blocks = call.operation() == Operation.ALL_GATHER ? call.destinationBlocks() : call.sourceBlocks();
        long hash = 0;
        for (int member = 0; member < tuning.members(); member++) {
            hash = (Long.rotateLeft(hash, 31) + blocks.count(member) + 1) * 0x9E3779B97F4A7C15L;
        }
        return (int) (hash >> 32);
    }

    /** A batch is never split: a later part could hold the very transfer that an earlier one waits for. */
    void exchange(Call call, Batch batch) {
        if (batch.size() > LONG_BATCH) {
            throw new MusterException("a batch of " + batch.size() + " transfers does not fit one launch; split it into"
                    + " batches of at most " + LONG_BATCH);
        }
        Arguments arguments = parameters.of(batch.size() <= SHORT_BATCH ? Kernel.EXCHANGE : Kernel.LONG_EXCHANGE);
        ByteBuffer fields = arguments.bytes().putLong(batch.size());
        int blocks = 1;
        for (int i = 0; i < batch.size(); i++) {
            blocks = Math.max(blocks, write(fields, batch.get(i)));
        }
        kernels.launch(arguments, blocks, call.stream().handle());
    }

    /** Writes a {@code Transfer} of {@code layout.cuh}, and returns its lanes. */
    private int write(ByteBuffer fields, Transfer transfer) {
        DataType type = transfer.buffer().type();
        long address = Routes.address(transfer.buffer(), transfer.offset(), transfer.count());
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

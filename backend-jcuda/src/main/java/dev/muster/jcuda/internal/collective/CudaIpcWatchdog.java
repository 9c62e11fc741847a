package dev.muster.jcuda.internal.collective;

import dev.muster.jcuda.internal.device.RankGpu;
import java.lang.System.Logger.Level;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The watchdog thread of one member. While the group is open it passes failures between the kernels and the peers, so
 * that kernels end even if the engine waits for them in the driver. Afterwards it takes the group down in the order
 * that CUDA demands, so that closing need not wait: unmap the peers' memory, wait until they have unmapped ours, and
 * only then free that.
 */
final class CudaIpcWatchdog {
    private static final long PERIOD_NANOS = 50_000_000;
    private static final long FIRST_PAUSE_NANOS = 200_000;

    private final RankGpu gpu;
    private final PeerMappings links;
    private final Thread thread;
    private volatile boolean open = true;

    /**
     * Starts to watch a group whose members have all locked their status files. Without a monitor, it only takes the
     * group down.
     */
    CudaIpcWatchdog(String name, RankGpu gpu, PeerMappings links, @Nullable GroupFailureMonitor health) {
        this.gpu = gpu;
        this.links = links;
        gpu.resources().retain();
        thread = Thread.ofPlatform().name("muster-cuda-" + name).daemon().start(() -> run(health));
    }

    private void run(@Nullable GroupFailureMonitor health) {
        try {
            while (open && health != null) {
                links.checkPulses();
                health.look();
                LockSupport.parkNanos(PERIOD_NANOS);
            }
            takeDown();
        } catch (RuntimeException e) {
            System.getLogger("dev.muster").log(Level.WARNING, "A CUDA group did not close cleanly", e);
        }
    }

    private void takeDown() {
        try {
            links.letGo();
            for (long pause = FIRST_PAUSE_NANOS; !links.havePeersLetGo(); pause = Math.min(2 * pause, PERIOD_NANOS)) {
                LockSupport.parkNanos(pause);
                links.checkPulses();
            }
            links.recycle();
        } finally {
            gpu.resources().release();
        }
    }

    /** Ends the watch. No kernel of this member is running or enqueued. */
    void close() {
        open = false;
        LockSupport.unpark(thread);
    }
}

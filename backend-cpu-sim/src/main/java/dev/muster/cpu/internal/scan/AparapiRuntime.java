package dev.muster.cpu.internal.scan;

import com.aparapi.Config;
import com.aparapi.Range;
import com.aparapi.device.Device;
import com.aparapi.device.OpenCLDevice;
import dev.muster.provider.UnavailableException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.Filter;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Starts, runs and ends an {@link AparapiLaneKernel}, and keeps Aparapi's start-up from disturbing the program. */
final class AparapiRuntime implements AutoCloseable {
    /** OpenCL may compile a kernel again for each size of work group, so there is only this one. */
    private static final int WORK_GROUP = 64;

    private final OpenClDevices devices;
    private final AparapiLaneKernel kernel;
    private final int threads;

    /**
     * Starts the kernel, on the OpenCL device of a user's {@code choice} if there is one.
     *
     * @throws UnavailableException if the chosen device does not exist or cannot run the kernel
     */
    AparapiRuntime(boolean openCl, @Nullable String choice, int threads) {
        this.threads = threads;
        // Aparapi's tables of classes, devices and binaries are static and unguarded, and ranks may be threads.
        synchronized (AparapiRuntime.class) {
            try (SigfpeHandlerGuard _ = new SigfpeHandlerGuard()) {
                devices = new OpenClDevices(startQuietly());
                List<OpenCLDevice> allowed = choice == null ? devices.all() : List.of(devices.select(choice));
                kernel = new AparapiLaneKernel(openCl ? allowed : List.of());
                // With no heads this only compiles, so that the device is settled before it is reported.
                execute();
            }
        }
        if (choice != null && !(kernel.getTargetDevice() instanceof OpenCLDevice)) {
            close();
            throw new UnavailableException(AparapiKernelProvider.DEVICE + " chooses "
                    + OpenClDevices.nameOf(devices.select(choice)) + ", where Aparapi failed to run the kernel; its"
                    + " log has the driver's reason");
        }
    }

    /**
     * As its classes initialise, Aparapi sets the level of the root logger's handlers to its own, which would silence
     * the program's log, and logs a severe error if there is no OpenCL, which {@link #description} reports in its
     * place.
     */
    private static List<OpenCLDevice> startQuietly() {
        Map<Handler, Level> levels = new HashMap<>();
        Arrays.stream(Logger.getLogger("").getHandlers()).forEach(handler -> levels.put(handler, handler.getLevel()));
        Logger logger;
        try {
            logger = Logger.getLogger(Config.getLoggerName());
        } finally {
            levels.forEach(Handler::setLevel);
        }
        Filter filter = logger.getFilter();
        logger.setFilter(_ -> false);
        try {
            return OpenCLDevice.listDevices(null); // Loads the native library, and starts the drivers.
        } finally {
            logger.setFilter(filter);
        }
    }

    AparapiLaneKernel kernel() {
        return kernel;
    }

    /** Says where the kernel runs. It asks Aparapi each time, since it moves on to the next device if one fails. */
    String description() {
        if (!(kernel.getTargetDevice() instanceof OpenCLDevice device)) {
            return "Aparapi's thread pool; there is no usable OpenCL device";
        }
        String name = "OpenCL on " + OpenClDevices.nameOf(device);
        return devices.all().size() == 1
                ? name
                : name + ", device " + devices.all().indexOf(device) + " (" + AparapiKernelProvider.DEVICE
                        + " chooses: " + devices + ")";
    }

    /** Runs every lane through the kernel's block of steps. */
    void execute() {
        Device device = kernel.getTargetDevice();
        // The thread pool starts one thread for each item of a group.
        int group = device instanceof OpenCLDevice ? Math.min(WORK_GROUP, device.getMaxWorkGroupSize()) : threads;
        int groups = Math.max(1, Math.ceilDiv(kernel.heads * kernel.lanesPerHead, group));
        Range range = Range.create(device, groups * group, group);
        // Only such a range is made anew for the next device; another would be retried for ever on one that fails.
        range.setLocalIsDerived(true);
        kernel.execute(range);
    }

    @Override
    public void close() {
        synchronized (AparapiRuntime.class) {
            kernel.dispose();
        }
    }
}

package dev.muster.cpu.internal.reduce;

import java.lang.System.Logger.Level;
import java.util.Optional;
import jdk.incubator.vector.VectorShape;

/** Decides, once and without loading the Vector API, whether this JVM should run the SIMD kernels. */
public final class VectorSupport {
    private static final String MODULE = "jdk.incubator.vector";
    private static final Optional<String> OBSTACLE = findObstacle();

    static {
        if (OBSTACLE.isPresent()) {
            System.getLogger(Reducer.class.getName()).log(Level.DEBUG, "Reductions are {0}", description());
        }
    }

    private VectorSupport() {}

    /** Returns why arithmetic has to be scalar, with the remedy, or nothing if it need not be. */
    public static Optional<String> obstacle() {
        return OBSTACLE;
    }

    /** Returns the width of the vectors, or the obstacle. */
    public static String description() {
        return OBSTACLE.isPresent() ? "scalar: ".concat(OBSTACLE.get()) : vectorBytes() * Byte.SIZE + "-bit vectors";
    }

    /** Returns the size of the widest vectors that kernels use. It links only if there is no obstacle. */
    static int vectorBytes() {
        return Math.min(
                ReduceKernel.WIDEST_VECTOR_BYTES, VectorShape.preferredShape().vectorBitSize() / Byte.SIZE);
    }

    private static Optional<String> findObstacle() {
        if (ModuleLayer.boot().findModule(MODULE).isEmpty()) {
            return Optional.of("the Vector API is absent; start java with --add-modules " + MODULE);
        }
        // Without its optimising compiler HotSpot runs the Vector API far slower than scalar code.
        String mode = System.getProperty("java.vm.info", "");
        if (mode.contains("emulated-client") || mode.contains("interpreted mode")) {
            return Optional.of("the optimising compiler is off; start java without -Xint and -XX:TieredStopAtLevel");
        }
        if (!KernelCache.hasTemplate()) {
            return Optional.of("the class loader does not show class files; load Muster from its jars");
        }
        return Optional.empty();
    }
}

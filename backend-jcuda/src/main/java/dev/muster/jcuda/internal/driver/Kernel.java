package dev.muster.jcuda.internal.driver;

import dev.muster.internal.cuda.Fold;
import java.util.Locale;

/** The entry points of {@code kernels.cu}. Each takes one structure of {@code layout.cuh}. */
public enum Kernel {
    MOVE(832),
    REDUCE(832),
    PACKETS(832),
    EXCHANGE(1192),
    LONG_EXCHANGE(32168),
    LOCAL_FOLD(Fold.PARAMETER_BYTES),
    PROBE(160);

    private final int parameterBytes;

    Kernel(int parameterBytes) {
        this.parameterBytes = parameterBytes;
    }

    /** Returns the name in the PTX. */
    public String entry() {
        return "muster_" + name().toLowerCase(Locale.ROOT);
    }

    /** Returns the size of the structure. The driver reads that much, whatever it is given. */
    public int parameterBytes() {
        return parameterBytes;
    }
}

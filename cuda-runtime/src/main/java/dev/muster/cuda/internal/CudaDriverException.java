package dev.muster.cuda.internal;

import dev.muster.provider.MusterException;

/** The driver refused a call. */
public final class CudaDriverException extends MusterException {
    private static final long serialVersionUID = 1;
    private static final int OUT_OF_MEMORY = 2;

    private final int code;

    /** Takes the {@code CUresult} by its name and by its number. */
    public CudaDriverException(String function, String error, int code) {
        super(function + " failed with " + error + " (" + code + ")");
        this.code = code;
    }

    boolean isOutOfMemory() {
        return code == OUT_OF_MEMORY;
    }
}

package dev.muster.jcuda.internal.driver;

import dev.muster.cuda.internal.CudaDriverException;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import jcuda.CudaException;
import jcuda.driver.CUresult;

/** Turns the driver's codes into exceptions. */
final class JCudaResults {
    private JCudaResults() {}

    static void check(String function, IntSupplier call) {
        check(function, codeOf(call));
    }

    static void check(String function, int code) {
        if (code != CUresult.CUDA_SUCCESS) {
            throw new CudaDriverException(function, CUresult.stringFor(code), code);
        }
    }

    /**
     * Returns the code of a call. An engine may have told JCuda, for the whole JVM, to throw in place of returning
     * codes.
     */
    static int codeOf(IntSupplier call) {
        try {
            return call.getAsInt();
        } catch (CudaException e) {
            return IntStream.range(1, CUresult.CUDA_ERROR_UNKNOWN)
                    .filter(code -> CUresult.stringFor(code).equals(e.getMessage()))
                    .findFirst()
                    .orElse(CUresult.CUDA_ERROR_UNKNOWN);
        }
    }
}

package dev.muster.cpu.internal.reduce;

/** When and where a SIMD kernel is warmed up. Until it has been, scalar code does its work. */
enum KernelWarmup {
    /** On a daemon thread, once the kernel has proved to be in regular use. It costs about 0.4 s of a core. */
    IN_BACKGROUND(64L << 20),
    /** On the calling thread, once scalar code has taken about as long as that will. */
    ON_CALLER(1L << 30),
    /** Not at all: a kernel runs from its first use, however slowly. This is for tests of its results. */
    NEVER(0);

    /** The scalar work after which warming a kernel up is worth it. */
    final long afterBytes;

    KernelWarmup(long afterBytes) {
        this.afterBytes = afterBytes;
    }
}

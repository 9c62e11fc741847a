package dev.muster.jcuda.internal.driver;

import dev.muster.cuda.internal.LocalFold;
import dev.muster.memory.DataType;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The entry points of {@code kernels.cu}. Each takes one structure of {@code layout.cuh}. */
public enum CudaKernel {
    MOVE(888, 2),
    REDUCE(888, 1),
    PACKETS(888, 1),
    REDUCE_BF16_2(888, 2),
    REDUCE_BF16_4(888, 2),
    REDUCE_BF16_8(888, 2),
    REDUCE_FP16_2(888, 2),
    REDUCE_FP16_4(888, 2),
    REDUCE_FP16_8(888, 2),
    REDUCE_FP32_2(888, 2),
    REDUCE_FP32_4(888, 2),
    REDUCE_FP32_8(888, 2),
    PACKETS_BF16_2(888, 2),
    PACKETS_BF16_4(888, 2),
    PACKETS_BF16_8(888, 2),
    PACKETS_FP16_2(888, 2),
    PACKETS_FP16_4(888, 2),
    PACKETS_FP16_8(888, 2),
    PACKETS_FP32_2(888, 2),
    PACKETS_FP32_4(888, 2),
    PACKETS_FP32_8(888, 2),
    EXCHANGE(1200, 2),
    LONG_EXCHANGE(32176, 2),
    LOCAL_FOLD(LocalFold.PARAMETER_BYTES, 1),
    PROBE(168, 2);

    private final int parameterBytes;
    private final int blocksPerSm;

    CudaKernel(int parameterBytes, int blocksPerSm) {
        this.parameterBytes = parameterBytes;
        this.blocksPerSm = blocksPerSm;
    }

    /** Returns the kernel that does this one's work for sums of one type among so many members, if there is one. */
    public Optional<CudaKernel> forSums(DataType type, int members) {
        String name = name() + "_" + type.name() + "_" + members;
        return Stream.of(values()).filter(kernel -> kernel.name().equals(name)).findFirst();
    }

    /** Returns the name in the PTX. */
    public String entry() {
        return "muster_" + name().toLowerCase(Locale.ROOT);
    }

    /** Returns the size of the structure. The driver reads that much, whatever it is given. */
    public int parameterBytes() {
        return parameterBytes;
    }

    /** Returns how many blocks the kernel is compiled to fit on one SM. */
    public int blocksPerSm() {
        return blocksPerSm;
    }
}

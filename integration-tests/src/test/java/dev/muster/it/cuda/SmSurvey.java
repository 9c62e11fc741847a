package dev.muster.it.cuda;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.panama.internal.bindings.Cuda;
import dev.muster.panama.internal.driver.CudaLibrary;
import dev.muster.panama.internal.driver.OutParameters;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Finds out which SMs a stream has, with a kernel that records {@code %smid}. It runs in an {@link EngineCuda}'s context. */
final class SmSurvey implements AutoCloseable {
    private final Device device;
    private final Arena arena = Arena.ofConfined();
    private final MemorySegment module;
    private final MemorySegment kernel;

    SmSurvey(Device device) throws IOException {
        this.device = device;
        try (InputStream ptx = SmSurvey.class.getResourceAsStream("smid.ptx")) {
            MemorySegment text = arena.allocateFrom(new String(ptx.readAllBytes(), US_ASCII));
            module = OutParameters.ofPointer(found -> CudaLibrary.check("load", Cuda.cuModuleLoadData(found, text)));
        }
        MemorySegment name = arena.allocateFrom("survey_sms");
        kernel = OutParameters.ofPointer(
                found -> CudaLibrary.check("find", Cuda.cuModuleGetFunction(found, module, name)));
    }

    /** Returns the SMs that some block ran on. */
    Set<Integer> smsOf(DeviceStream stream, int blocks) {
        try (Buffer sms = device.allocate(DataType.INT32, blocks)) {
            MemorySegment parameters = arena.allocateFrom(ADDRESS, arena.allocateFrom(JAVA_LONG, sms.address()));
            MemorySegment on = ofAddress(stream.handle());
            CudaLibrary.check("launch", Cuda.cuLaunchKernel(kernel, blocks, 1, 1, 32, 1, 1, 0, on, parameters, NULL));
            stream.synchronize();
            int[] found = new int[blocks];
            device.copy(sms, Buffer.wrap(found));
            return IntStream.of(found).boxed().collect(Collectors.toSet());
        }
    }

    @Override
    public void close() {
        try (arena) {
            CudaLibrary.check("unload", Cuda.cuModuleUnload(module));
        }
    }
}

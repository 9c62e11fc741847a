package dev.muster.jcuda.internal.driver;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jcuda.NativePointerObject;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUevent;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUstream;

/** Converts between JCuda's objects and the values in their private fields. */
final class JCudaHandles {
    private static final VarHandle POINTER = field(NativePointerObject.class, "nativePointer", long.class);
    private static final VarHandle IPC_BYTES = field(CUipcMemHandle.class, "reserved", byte[].class);

    private JCudaHandles() {}

    private static VarHandle field(Class<?> owner, String name, Class<?> type) {
        try {
            return MethodHandles.privateLookupIn(owner, MethodHandles.lookup()).findVarHandle(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this version of JCuda has no " + owner.getSimpleName() + "." + name, e);
        }
    }

    static long valueOf(NativePointerObject object) {
        return (long) POINTER.get(object);
    }

    static <T extends NativePointerObject> T holding(T object, long value) {
        POINTER.set(object, value);
        return object;
    }

    static CUdeviceptr address(long address) {
        return holding(new CUdeviceptr(), address);
    }

    static Pointer host(MemorySegment memory) {
        return holding(new Pointer(), memory.address());
    }

    static CUstream stream(long handle) {
        return holding(new CUstream(), handle);
    }

    static CUevent event(long handle) {
        return holding(new CUevent(), handle);
    }

    /** Returns the handle's own array. */
    static byte[] bytesOf(CUipcMemHandle handle) {
        return (byte[]) IPC_BYTES.get(handle);
    }
}

package dev.muster.panama.internal.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.bindings.ncclConfig_t;
import dev.muster.panama.internal.bindings.ncclUniqueId;
import dev.muster.panama.internal.driver.Linkage;
import dev.muster.panama.internal.driver.Outputs;
import dev.muster.panama.internal.library.Library;
import dev.muster.panama.internal.library.LibraryFinder;
import dev.muster.provider.Availability;
import dev.muster.provider.MusterException;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.provider.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;

/** Finds NCCL, and has its functions that need no communicator. Nothing may touch {@link Nccl} before a probe. */
public final class NcclLibrary {
    private static final String SONAME = "libnccl.so.2";
    private static final Setting<Path> LIBRARY = Setting.ofPath("MUSTER_NCCL_LIBRARY");

    /** NCCL lets this variable overrule the configuration. */
    private static final Setting<String> BLOCKING = Setting.ofString("NCCL_COMM_BLOCKING");

    private NcclLibrary() {}

    /** Loads the library if there is one, and says what it found. It needs no driver. */
    public static Availability probe(Settings settings) {
        if (settings.get(BLOCKING).filter("1"::equals).isPresent()) {
            return Availability.unavailable("with " + BLOCKING + "=1 no deadline could end a wait in NCCL", "unset it");
        }
        try {
            Library library = new LibraryFinder(LIBRARY, SONAME).load(settings);
            Linkage.require(library, SONAME, Linkage.functions(Nccl.class));
            int version = Outputs.ofInt(found -> check("ncclGetVersion", Nccl.ncclGetVersion(found)));
            return Availability.available("NCCL " + version / 10_000 + "." + version / 100 % 100 + "." + version % 100
                    + " from " + library.location());
        } catch (UnavailableException e) {
            return Availability.unavailable(
                    String.valueOf(e.getMessage()), "install NCCL 2.14 or later, or name it in " + LIBRARY);
        }
    }

    /** Returns a new name for a communicator. This process listens for the members until all have started. */
    public static byte[] uniqueId() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment id = ncclUniqueId.allocate(arena);
            check("ncclGetUniqueId", Nccl.ncclGetUniqueId(id));
            return id.toArray(JAVA_BYTE);
        }
    }

    /** Returns what {@code NCCL_CONFIG_INITIALIZER} gives, which as a macro has no binding, with blocking turned off. */
    public static MemorySegment nonBlockingConfig(Arena arena) {
        MemorySegment config = ncclConfig_t.allocate(arena);
        for (MemoryLayout member : ncclConfig_t.layout().memberLayouts()) {
            if (member instanceof ValueLayout.OfInt) {
                long offset = ncclConfig_t
                        .layout()
                        .byteOffset(PathElement.groupElement(member.name().orElseThrow()));
                config.set(JAVA_INT, offset, Nccl.NCCL_CONFIG_UNDEF_INT());
            }
        }
        ncclConfig_t.size(config, config.byteSize());
        ncclConfig_t.magic(config, Nccl.NCCL_API_MAGIC());
        ncclConfig_t.version(config, Nccl.NCCL_VERSION_CODE());
        ncclConfig_t.blocking(config, 0);
        return config;
    }

    /** Throws if a function has failed. One that is still in progress has not. */
    static void check(String function, int code) {
        if (code != Nccl.ncclSuccess() && code != Nccl.ncclInProgress()) {
            String detail = Nccl.ncclGetLastError(NULL).getString(0).strip().replace('\n', ' ');
            throw new MusterException(function + " failed with code " + code + ", "
                    + Nccl.ncclGetErrorString(code).getString(0)
                    + (detail.isEmpty() ? "" : "; NCCL's last warning was: " + detail));
        }
    }
}

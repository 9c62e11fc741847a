package dev.muster.panama.internal.nccl;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.bindings.ncclConfig_t;
import dev.muster.panama.internal.bindings.ncclUniqueId;
import dev.muster.panama.internal.driver.BindingCheck;
import dev.muster.panama.internal.driver.OutParameters;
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

    /** The first release with {@code ncclCommInitRankConfig} and {@code ncclCommFinalize}. */
    private static final int LEAST_VERSION = 21400;

    /** The first release that keeps the state of a non-blocking call with the call, and not with the thread. */
    private static final int NON_BLOCKING_SINCE = 22700;

    private NcclLibrary() {}

    /** Returns whether communicators block, as they do unless the user has told NCCL otherwise. */
    static boolean blocks(Settings settings) {
        return settings.get(BLOCKING).filter("0"::equals).isEmpty();
    }

    /** Loads the library if there is one, and says what it found. It needs no driver. */
    public static Availability probe(Settings settings) {
        try {
            Library library = new LibraryFinder(LIBRARY, SONAME).load(settings);
            BindingCheck.require(library, SONAME, BindingCheck.functions(Nccl.class));
            int version = OutParameters.ofInt(found -> check("ncclGetVersion", Nccl.ncclGetVersion(found)));
            String release = "NCCL " + version / 10_000 + "." + version / 100 % 100 + "." + version % 100;
            if (version < LEAST_VERSION) {
                throw new UnavailableException(library.location() + " is " + release);
            }
            if (!blocks(settings) && version < NON_BLOCKING_SINCE) {
                return Availability.unavailable(
                        "with " + BLOCKING + "=0, " + release + " can crash when a thread uses two groups",
                        "unset it, or install NCCL 2.27 or later");
            }
            return Availability.available(release + " from " + library.location());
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

    /** Returns what {@code NCCL_CONFIG_INITIALIZER} gives, which as a macro has no binding, with blocking turned on. */
    public static MemorySegment config(Arena arena) {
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
        ncclConfig_t.blocking(config, 1);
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

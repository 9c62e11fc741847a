package dev.muster.it.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.JoinOptions;
import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.nccl.NcclLibrary;
import dev.muster.provider.Settings;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the real library does without a GPU. {@link GpuSuite} runs these. */
class RealNcclCases {
    private static final Settings SETTINGS = JoinOptions.defaults().settings();

    @BeforeEach
    void everySymbolResolves() {
        assertThat(NcclLibrary.probe(SETTINGS).toString()).startsWith("available: NCCL 2.");
    }

    @Test
    void itsVersionIsThatOfTheBindings() {
        // A later patch release may be installed.
        assertThat(NcclLibrary.probe(SETTINGS).detail())
                .startsWith("NCCL 2." + Nccl.NCCL_VERSION_CODE() / 100 % 100 + ".");
    }

    @Test
    void eachUniqueIdIsNew() {
        assertThat(NcclLibrary.uniqueId()).hasSize(128).isNotEqualTo(NcclLibrary.uniqueId());
    }

    @Test
    void aGroupOfNoCallsEndsAndAnEndWithoutAStartIsRefused() {
        Nccl.ncclGroupEnd end = Nccl.ncclGroupEnd.makeInvoker();

        assertThat(Nccl.ncclGroupStart.makeInvoker().apply()).isZero();
        assertThat(end.apply()).isZero();
        assertThat(Nccl.ncclGetErrorString(end.apply()).getString(0)).startsWith("invalid usage");
    }

    @Test
    void aSecondCopyIsRefusedAndNotSwappedForTheFirst() {
        Path other = Path.of(System.getenv("OTHER_NCCL"));

        assertThat(NcclLibrary.probe(Settings.of(Map.of("MUSTER_NCCL_LIBRARY", other.toString())))
                        .toString())
                .contains("unavailable", other + " is not the libnccl.so.2 that this process uses");
    }
}

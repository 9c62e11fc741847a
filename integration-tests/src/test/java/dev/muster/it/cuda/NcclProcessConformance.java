package dev.muster.it.cuda;

import dev.muster.collective.CollectiveProvider;
import dev.muster.panama.internal.nccl.NcclProvider;
import java.util.Map;

/** The whole testkit on {@code nccl}, between processes. {@link GpuSuite} runs it. */
class NcclProcessConformance extends GpuProcessConformance {
    @Override
    protected CollectiveProvider provider() {
        return new NcclProvider();
    }

    @Override
    protected long largestBytes() {
        return NcclConformance.LARGEST_BYTES;
    }

    /** NCCL then joins the ranks by its network, as it would across hosts, and lets them share a GPU. */
    @Override
    protected void environment(Map<String, String> variables, int rank) {
        variables.put("NCCL_HOSTID", "host-" + rank);
        variables.put("NCCL_SOCKET_IFNAME", "lo");
    }
}

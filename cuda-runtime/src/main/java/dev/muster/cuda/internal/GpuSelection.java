package dev.muster.cuda.internal;

import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;

/** Which GPU a rank uses. Both backends ask here, so that their memory and streams are in one context. */
public final class GpuSelection {
    /** Ordinals, separated by commas, that the planned GPU ids 0, 1, ... take in turn. */
    private static final Setting<String> DEVICES = Setting.ofString("MUSTER_CUDA_DEVICES");

    private GpuSelection() {}

    /** Says what there is to choose from, on a driver that has started. */
    public static Availability availability(String release, int count) {
        return count == 0
                ? Availability.unavailable("no GPU is visible", "check CUDA_VISIBLE_DEVICES")
                : Availability.available(release + ", " + count + (count == 1 ? " GPU" : " GPUs"));
    }

    /** Says why a driver has not started. */
    public static Availability availability(CudaDriverException refusal) {
        return Availability.unavailable(
                String.valueOf(refusal.getMessage()), "check that nvidia-smi and CUDA_VISIBLE_DEVICES show a GPU");
    }

    /**
     * Returns the ordinal among {@code count} visible GPUs. The driver alone reads {@code CUDA_VISIBLE_DEVICES}, which
     * may hold UUIDs or MIG names.
     */
    public static int ordinal(RankContext rank, int count) {
        // A launcher that shows each process one GPU has chosen for it.
        int ordinal = rank.settings()
                .get(DEVICES)
                .map(list -> pick(list, rank.gpuId()))
                .orElse(count == 1 ? 0 : rank.gpuId());
        if (ordinal >= count) {
            throw new UnavailableException("rank " + rank.worldRank() + " is given GPU " + ordinal + ", but sees only "
                    + count + "; start fewer ranks, or list the GPUs that they share, as in " + DEVICES + "=0,1");
        }
        return ordinal;
    }

    private static int pick(String list, int gpuId) {
        if (!list.matches("\\d{1,4}( *, *\\d{1,4})*")) {
            throw new IllegalArgumentException(
                    DEVICES + " is '" + list + "', but must be ordinals separated by commas, such as 0,1");
        }
        String[] ordinals = list.split(",", -1);
        return Integer.parseInt(ordinals[gpuId % ordinals.length].strip());
    }
}

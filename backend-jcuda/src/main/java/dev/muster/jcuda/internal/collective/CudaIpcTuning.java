package dev.muster.jcuda.internal.collective;

import dev.muster.collective.GroupContext;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;

/**
 * How a group cuts up its calls; the same on all members. No figure here has been measured on a GPU.
 *
 * @param lanes the most slices that a call is cut into
 * @param laneBytes a call has a lane for each so many bytes; with 0, every call has all lanes
 * @param slotBytes what a lane stages for one peer at a time
 * @param packetLimit the largest all-reduce that travels in packets, if the lanes have room for it
 * @param oneShotLimit the largest all-reduce that takes one shot
 */
record CudaIpcTuning(int members, int lanes, int laneBytes, int slotBytes, int packetLimit, long oneShotLimit) {
    static final int MAX_MEMBERS = 16;

    /** The most SMs that a call takes. */
    static final Setting<Integer> SMS = Setting.ofInt("MUSTER_CUDA_SMS", 1, 256);

    private static final Setting<Integer> LANE_BYTES = Setting.ofInt("MUSTER_CUDA_LANE_BYTES", 16, 1 << 30);
    private static final Setting<Integer> PACKET_BYTES = Setting.ofInt("MUSTER_CUDA_PACKET_BYTES", 0, 1 << 30);
    private static final Setting<Integer> ONE_SHOT_BYTES =
            Setting.ofInt("MUSTER_CUDA_ONE_SHOT_BYTES", 0, Integer.MAX_VALUE);

    /** What all lanes together stage at a time. It fixes the size of the workspace, whatever the number of lanes. */
    private static final int STAGED_BYTES = 16 << 20;

    /** The lanes where their number cannot follow from a size. */
    private static final int FEW_LANES = 16;

    private static final int LEAST_SLOT_BYTES = 16 << 10;
    private static final int MOST_SLOT_BYTES = 512 << 10;
    private static final int GRANULE = 256;

    /** What a warp stores with one instruction. */
    private static final int ROW_BYTES = 512;

    /** One vector for each of a block's 512 threads. */
    private static final int BLOCK_BYTES = 8192;

    /** Packets double the traffic, and each member gets every other's. */
    private static final int PACKET_TRAFFIC_BYTES = 256 << 10;

    /** Returns what a member would choose alone, when {@code sharers} members run their kernels on its GPU at once. */
    static CudaIpcTuning preference(Settings settings, int members, int smCount, int sharers) {
        int asked = settings.get(Setting.LANES).orElse(0);
        // Every lane has slots, so a slot size that is given must not be multiplied by a large GPU's SMs.
        int usualSms = asked == 0 && settings.get(Setting.STAGING_BYTES).isPresent() ? FEW_LANES : smCount;
        int sms =
                Math.min(BlockBudget.share(smCount, sharers), settings.get(SMS).orElse(usualSms));
        int lanes = asked == 0 ? sms : Math.min(asked, sms);
        int slot = settings.get(Setting.STAGING_BYTES)
                .orElse(Math.clamp(STAGED_BYTES / (lanes * members), LEAST_SLOT_BYTES, MOST_SLOT_BYTES));
        return new CudaIpcTuning(
                members,
                lanes,
                asked != 0 ? 0 : settings.get(LANE_BYTES).orElse(Math.min(2 * BLOCK_BYTES, slot)),
                slot / GRANULE * GRANULE,
                settings.get(PACKET_BYTES).orElse(PACKET_TRAFFIC_BYTES / members),
                settings.get(ONE_SHOT_BYTES).map(Long::valueOf).orElse(usualOneShotLimit(members, lanes, slot)));
    }

    /** Two members move no less in two shots. For more, the limits are those of vLLM's all-reduce. */
    private static long usualOneShotLimit(int members, int lanes, int slot) {
        return members == 2 ? Long.MAX_VALUE : Math.min((long) lanes * slot, members <= 4 ? 512 << 10 : 256 << 10) - 1;
    }

    /** Returns what suits all members, each of which gives its preference. */
    CudaIpcTuning agree(GroupContext group) {
        CudaIpcTuning agreed = this;
        for (SharedFields preference :
                SharedFields.share(group, lanes, laneBytes, slotBytes, packetLimit, oneShotLimit)) {
            agreed = agreed.meet(preference);
        }
        return agreed;
    }

    private CudaIpcTuning meet(SharedFields other) {
        return new CudaIpcTuning(
                members,
                (int) Math.min(lanes, other.number(0)),
                (int) Math.min(laneBytes, other.number(1)),
                (int) Math.min(slotBytes, other.number(2)),
                (int) Math.min(packetLimit, other.number(3)),
                Math.min(oneShotLimit, other.number(4)));
    }

    /** Returns what a lane can send to one peer in packets. */
    int packetBytes() {
        return Math.clamp(slotBytes / 4L / ROW_BYTES * ROW_BYTES, ROW_BYTES, BLOCK_BYTES);
    }

    /** Returns the lanes for a call whose longest route has that many bytes. */
    int lanesFor(long bytes) {
        return lanesFor(bytes, laneBytes);
    }

    /** Returns the lanes for an uneven all-to-all, whose members know no size in common. */
    int pairwiseLanes() {
        return laneBytes == 0 ? lanes : Math.min(lanes, FEW_LANES);
    }

    int packetLanesFor(long bytes) {
        return lanesFor(bytes, Math.min(laneBytes, packetBytes()));
    }

    private int lanesFor(long bytes, int each) {
        return each == 0 ? lanes : Math.clamp(Math.ceilDiv(bytes, each), 1, lanes);
    }

    /** Returns how often the lanes fill their slots to stage a route. */
    int rounds(long bytes, int lanes) {
        return Math.toIntExact(Math.ceilDiv(bytes, (long) lanes * slotBytes));
    }

    boolean fitsPackets(long bytes) {
        return bytes <= Math.min((long) lanes * packetBytes(), packetLimit);
    }

    boolean suitsOneShot(long bytes) {
        return bytes <= oneShotLimit;
    }
}

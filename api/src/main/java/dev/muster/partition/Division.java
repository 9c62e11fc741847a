package dev.muster.partition;

/**
 * One way to share a GPU's SMs: a row of {@code manual_divisions}, or the whole GPU for one side.
 *
 * @param prefillSms the SMs that serve prefill
 * @param decodeSms the SMs that serve decode
 * @param decodeBatchThreshold the decode batch size from which the division is chosen; 0 for a whole-GPU one
 */
public record Division(int prefillSms, int decodeSms, int decodeBatchThreshold) {
    /** Refuses negative values. */
    public Division {
        if (prefillSms < 0 || decodeSms < 0 || decodeBatchThreshold < 0) {
            throw new IllegalArgumentException("a division has no negative values, but this one is [" + prefillSms
                    + ", " + decodeSms + ", " + decodeBatchThreshold + "]");
        }
    }
}

package dev.muster.partition;

import dev.muster.memory.DeviceStream;

/**
 * A stream for prefill and one for decode, with the SMs that the driver granted them, which may not be those asked for.
 *
 * <p>In a whole-GPU division one count is 0. That side's stream works all the same, but has no SMs set apart for it.
 *
 * <p>Immutable. The rank closes the streams.
 */
public final class DivisionStreams {
    private final DeviceStream prefill;
    private final int prefillSms;
    private final DeviceStream decode;
    private final int decodeSms;

    /** For {@link PartitionedStreams}: states the result of a split. */
    public DivisionStreams(DeviceStream prefill, int prefillSms, DeviceStream decode, int decodeSms) {
        this.prefill = prefill;
        this.prefillSms = prefillSms;
        this.decode = decode;
        this.decodeSms = decodeSms;
    }

    /** Returns the stream for prefill. */
    public DeviceStream prefill() {
        return prefill;
    }

    /** Returns the number of SMs that serve prefill. */
    public int prefillSms() {
        return prefillSms;
    }

    /** Returns the stream for decode. */
    public DeviceStream decode() {
        return decode;
    }

    /** Returns the number of SMs that serve decode. */
    public int decodeSms() {
        return decodeSms;
    }

    @Override
    public String toString() {
        return "streams with " + prefillSms + " SMs for prefill and " + decodeSms + " for decode";
    }
}

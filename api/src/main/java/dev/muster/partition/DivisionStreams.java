package dev.muster.partition;

import dev.muster.memory.DeviceStream;

/**
 * A stream for prefill and one for decode, with the SMs that the driver granted them, which may not be those asked for.
 *
 * <p>In a whole-GPU division one count is 0. That side's stream works all the same, but has no SMs set apart for it.
 *
 * @param prefill the stream for prefill
 * @param prefillSms the SMs that serve prefill
 * @param decode the stream for decode
 * @param decodeSms the SMs that serve decode
 */
public record DivisionStreams(DeviceStream prefill, int prefillSms, DeviceStream decode, int decodeSms) {}

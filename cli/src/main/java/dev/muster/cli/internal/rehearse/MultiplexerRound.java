package dev.muster.cli.internal.rehearse;

/**
 * One round of the {@link PrefillDecodeMultiplexer}.
 *
 * @param division the index of the division that it ran on
 * @param prefillSms what the division was granted for prefill
 * @param decodeSms what the division was granted for decode
 * @param prefillLayers the layers that prefill ran
 * @param decodeBatch the requests being decoded
 */
record MultiplexerRound(int division, int prefillSms, int decodeSms, int prefillLayers, int decodeBatch) {}

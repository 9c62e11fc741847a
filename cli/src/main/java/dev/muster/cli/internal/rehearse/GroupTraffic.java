package dev.muster.cli.internal.rehearse;

/**
 * The calls on the communicators of one name.
 *
 * @param size the members of each
 * @param bytes the sum of the calls' sizes
 * @param nanos the time in calls, waiting for peers included
 */
record GroupTraffic(String name, int size, String backend, long calls, long bytes, long nanos) {
    /**
     * Merges the figures of two ranks. The ranks work at the same time, so their bytes add up while their calls and
     * times do not.
     */
    GroupTraffic beside(GroupTraffic other) {
        return new GroupTraffic(
                name, size, backend, Math.max(calls, other.calls), bytes + other.bytes, Math.max(nanos, other.nanos));
    }
}

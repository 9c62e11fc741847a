package dev.muster.testkit.internal;

/**
 * How one member takes part in a test case. None of it may change the result, so members choose independently.
 *
 * @param sourceOffset the guard elements before the source
 * @param destinationOffset the guard elements before the destination
 * @param inPlace whether the source lies in the destination's memory, if the member has both
 * @param sliced whether the call is given whole slices, rather than offsets and a count
 * @param late whether the member lets its peers start first
 */
record MemberOptions(
        BufferStorage source,
        int sourceOffset,
        BufferStorage destination,
        int destinationOffset,
        boolean inPlace,
        boolean sliced,
        boolean enqueued,
        boolean late) {
    @Override
    public String toString() {
        return (inPlace ? "in place in " : "from " + source + "+" + sourceOffset + " to ")
                + destination + "+" + destinationOffset
                + (sliced ? ", as slices" : "")
                + (enqueued ? ", enqueued" : "")
                + (late ? ", late" : "");
    }
}

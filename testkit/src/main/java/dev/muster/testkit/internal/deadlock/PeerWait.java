package dev.muster.testkit.internal.deadlock;

import java.util.List;
import java.util.function.Supplier;

/**
 * A thread's stay in a call, or in the forming of a group.
 *
 * @param rank the world rank that the thread acts for
 * @param place what it is in, as a phrase
 * @param awaited gives the world ranks without whom only a deadline can end the stay; none if it may end by itself
 */
record PeerWait(int rank, String place, Supplier<List<Integer>> awaited) {}

package dev.muster.testkit.internal.deadlock;

import java.util.List;
import java.util.function.Supplier;

/**
 * A thread that is inside a call, or is forming a group.
 *
 * @param rank the world rank that the thread acts for
 * @param place what it is in, as a phrase
 * @param awaited gives the world ranks without whom only a deadline can end the wait; none if it may end by itself
 */
record PendingWait(int rank, String place, Supplier<List<Integer>> awaited) {}

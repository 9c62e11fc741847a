package dev.muster.it.ordering;

import java.util.ArrayList;
import java.util.List;

/** A word that is read while it is written. A rank sees each store as late as happens-before and progress allow. */
final class Flag {
    /** How often a rank is shown an outdated value before it is shown the next. */
    private static final int STALE_LOOKS = 3;

    private final List<Store> stores = new ArrayList<>();
    private final int[] seen;
    private final int[] staleLooks;

    record Store(long value, Access access) {}

    Flag(int ranks, long initial) {
        seen = new int[ranks];
        staleLooks = new int[ranks];
        stores.add(new Store(initial, new Access(0, 0, "set-up", new Clock(ranks))));
    }

    void store(long value, Access access) {
        stores.add(new Store(value, access));
    }

    Store load(int rank, Clock clock) {
        int index = stores.size() - 1;
        while (index > seen[rank] && !stores.get(index).access().happensBefore(clock)) {
            index--;
        }
        if (index < stores.size() - 1 && ++staleLooks[rank] > STALE_LOOKS) {
            index++;
        }
        if (index != seen[rank]) {
            seen[rank] = index;
            staleLooks[rank] = 0;
        }
        return stores.get(index);
    }
}

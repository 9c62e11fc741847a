package dev.muster.testkit.internal;

/** The ways in which a program can move elements. */
public enum CallForm {
    ALL_REDUCE,
    REDUCE,
    BROADCAST,
    ALL_GATHER,
    UNEVEN_ALL_GATHER,
    REDUCE_SCATTER,
    UNEVEN_REDUCE_SCATTER,
    ALL_TO_ALL,
    UNEVEN_ALL_TO_ALL,
    GATHER,
    SCATTER,
    SEND_AND_RECEIVE,
    BATCH;

    boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER || this == UNEVEN_REDUCE_SCATTER;
    }

    boolean isUneven() {
        return this == UNEVEN_ALL_GATHER || this == UNEVEN_REDUCE_SCATTER || this == UNEVEN_ALL_TO_ALL;
    }

    boolean isPointToPoint() {
        return this == SEND_AND_RECEIVE || this == BATCH;
    }

    boolean allowsInPlace() {
        return !isPointToPoint() && this != ALL_TO_ALL && this != UNEVEN_ALL_TO_ALL;
    }

    /** Returns about how many times the call's count a member's larger buffer holds. */
    int blocks(int groupSize) {
        return this == ALL_REDUCE || this == REDUCE || this == BROADCAST ? 1 : groupSize;
    }
}

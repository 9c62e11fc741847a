package dev.muster.partition;

import dev.muster.internal.limits.Limits;
import java.util.List;

/** How a user wants prefill and decode to share a GPU: the settings of SGLang's PD multiplexing. Immutable. */
public final class PartitionRequest {
    static final int DEFAULT_PREFILL_TOKEN_BUDGET = 65_536;

    private final int divisionCount;
    private final List<Division> manualDivisions;
    private final int decodeBatchDivisor;
    private final int prefillTokenBudget;

    private PartitionRequest(Builder builder) {
        divisionCount = builder.divisionCount;
        manualDivisions = builder.manualDivisions;
        decodeBatchDivisor = builder.decodeBatchDivisor;
        prefillTokenBudget = builder.prefillTokenBudget;
    }

    /** Returns a builder for eight divisions, which the planner chooses. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the number of divisions asked for, the two whole-GPU ones included. */
    public int divisionCount() {
        return divisionCount;
    }

    /** Returns the user's own divisions, or none if the planner is to choose them. */
    public List<Division> manualDivisions() {
        return manualDivisions;
    }

    /** Returns the decode batch size at which the last automatic division is reached. */
    public int decodeBatchDivisor() {
        return decodeBatchDivisor;
    }

    /** Returns the most that tokens times layers should come to in one prefill step. */
    public int prefillTokenBudget() {
        return prefillTokenBudget;
    }

    static int atLeast(String what, int min, int value) {
        if (value < min) {
            throw new IllegalArgumentException(what + "=" + value + " must be " + min + " or more");
        }
        return value;
    }

    /** Builds a request. A value out of range is an {@link IllegalArgumentException}. Not safe for concurrent use. */
    public static final class Builder {
        private int divisionCount = 8;
        private List<Division> manualDivisions = List.of();
        private int decodeBatchDivisor = 36;
        private int prefillTokenBudget = DEFAULT_PREFILL_TOKEN_BUDGET;

        private Builder() {}

        /** Sets the number of divisions, the two whole-GPU ones included: {@code sm_group_num} in a file. */
        public Builder divisionCount(int count) {
            divisionCount = atLeast("divisionCount", Limits.MIN_DIVISION_COUNT, count);
            return this;
        }

        /** Sets the divisions between the whole-GPU ones: two fewer than {@link #divisionCount}. */
        public Builder manualDivisions(List<Division> divisions) {
            manualDivisions = List.copyOf(divisions);
            return this;
        }

        /** Sets the decode batch size at which the last automatic division is reached; 36 unless set. */
        public Builder decodeBatchDivisor(int batchSize) {
            decodeBatchDivisor = atLeast("decodeBatchDivisor", 1, batchSize);
            return this;
        }

        /** Sets the most that tokens times layers should come to in one prefill step; 65,536 unless set. */
        public Builder prefillTokenBudget(int tokens) {
            prefillTokenBudget = atLeast("prefillTokenBudget", 1, tokens);
            return this;
        }

        /** Returns the request. */
        public PartitionRequest build() {
            return new PartitionRequest(this);
        }
    }
}

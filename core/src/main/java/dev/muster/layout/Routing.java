package dev.muster.layout;

import java.util.Objects;

/**
 * Where one batch of rows goes, and which rows come to this rank's experts, from {@link ExpertExchange#route}.
 * Immutable, so it stays valid when later batches are routed.
 *
 * <p>Dispatched rows are grouped by local expert. Within an expert they are in the order of the members that sent them,
 * and then of those members' rows.
 */
public final class Routing {
    /** The router that made this routing, which fixes the group, experts and row format that it is valid for. */
    final ExpertRouter router;

    final Outbound outbound;
    final Inbound inbound;

    /**
     * This rank's rows as they are sent: one copy for each choice, ordered by expert.
     *
     * @param rowOfSent for each row that is sent, the row that it is a copy of
     * @param sentOfChoice for each of the rows' choices, where its copy is sent; negative if there is none
     * @param elements how much goes to each member
     */
    @SuppressWarnings("ArrayRecordComponent") // Never changed, compared or exposed.
    record Outbound(int rows, int[] rowOfSent, int[] sentOfChoice, long[] elements) {}

    /**
     * The rows for this rank's experts, which are received by member and handed over grouped by expert.
     *
     * @param firstRows where each expert's grouped rows start, and where the last one's end
     * @param elements how much comes from each member
     */
    @SuppressWarnings("ArrayRecordComponent") // Never changed, compared or exposed.
    record Inbound(int[] firstRows, int[] receivedOfGrouped, int[] groupedOfReceived, long[] elements) {}

    Routing(ExpertRouter router, Outbound outbound, Inbound inbound) {
        this.router = router;
        this.outbound = outbound;
        this.inbound = inbound;
    }

    /** Returns the number of rows that this rank routed. */
    public int rows() {
        return outbound.rows();
    }

    /** Returns the number of rows that all of this rank's experts get. */
    public int expertRows() {
        return inbound.receivedOfGrouped().length;
    }

    /** Returns the number of rows that one of this rank's experts gets; its first expert is 0. */
    public int expertRows(int localExpert) {
        int first = firstExpertRow(localExpert);
        return inbound.firstRows()[localExpert + 1] - first;
    }

    /** Returns where a local expert's rows start among the dispatched ones. */
    public int firstExpertRow(int localExpert) {
        return inbound.firstRows()[Objects.checkIndex(localExpert, router.localExperts())];
    }
}

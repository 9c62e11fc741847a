package dev.muster.layout;

import dev.muster.Communicator;
import dev.muster.EvenSplit;
import dev.muster.layout.Routing.Inbound;
import dev.muster.layout.Routing.Outbound;
import dev.muster.memory.Buffer;
import java.util.Arrays;

/**
 * Turns expert ids into a {@link Routing}. It makes one all-to-all of counts, with a counting sort before and after it.
 */
final class ExpertRouter {
    private final Communicator group;
    private final int experts;
    private final EvenSplit split;
    private final int topK;
    private final RowFormat format;

    /** The rows that this rank has for each expert. */
    private final int[] outgoingCounts;

    /** The rows that each member has for each local expert, the expert varying fastest. */
    private final int[] incomingCounts;

    private final long[] expertsOfMembers;
    private final long[] expertsOfSelf;

    ExpertRouter(Communicator group, int experts, int topK, RowFormat format) {
        this.group = group;
        this.experts = experts;
        this.topK = topK;
        this.format = format;
        split = EvenSplit.of(experts, group.size());
        int local = localExperts();
        outgoingCounts = new int[experts];
        incomingCounts = new int[group.size() * local];
        expertsOfMembers = split.counts();
        expertsOfSelf = new long[group.size()];
        Arrays.fill(expertsOfSelf, local);
    }

    int topK() {
        return topK;
    }

    int firstExpert() {
        return (int) split.offset(group.rank());
    }

    int localExperts() {
        return (int) split.count(group.rank());
    }

    Routing route(int[] expertIds, int rows) {
        count(expertIds, rows);
        group.allToAll(Buffer.wrap(outgoingCounts), Buffer.wrap(incomingCounts), expertsOfMembers, expertsOfSelf);
        return new Routing(this, outbound(expertIds, rows), inbound());
    }

    private void count(int[] expertIds, int rows) {
        if (rows < 0 || (long) rows * topK > expertIds.length) {
            throw new IllegalArgumentException(
                    "cannot route " + rows + " rows to " + topK + " experts each with " + expertIds.length + " ids");
        }
        Arrays.fill(outgoingCounts, 0);
        for (int choice = 0; choice < rows * topK; choice++) {
            int expert = expertIds[choice];
            if (expert >= 0 && expert < experts) {
                outgoingCounts[expert]++;
            } else if (expert != ExpertExchange.NO_EXPERT) {
                throw new IllegalArgumentException("row " + choice / topK + " chooses expert " + expert
                        + "; ids are from 0 to " + (experts - 1) + ", or " + ExpertExchange.NO_EXPERT + " for none");
            }
        }
    }

    private Outbound outbound(int[] expertIds, int rows) {
        int[] next = new int[experts];
        long[] elements = new long[group.size()];
        int sent = 0;
        int expert = 0;
        for (int member = 0; member < elements.length; member++) {
            for (long left = expertsOfMembers[member]; left > 0; left--, expert++) {
                next[expert] = sent;
                sent += outgoingCounts[expert];
                elements[member] += format.elements(outgoingCounts[expert]);
            }
        }
        int[] rowOfSent = new int[sent];
        int[] sentOfChoice = new int[rows * topK];
        for (int choice = 0; choice < sentOfChoice.length; choice++) {
            if (expertIds[choice] == ExpertExchange.NO_EXPERT) {
                sentOfChoice[choice] = -1;
            } else {
                sentOfChoice[choice] = next[expertIds[choice]]++;
                rowOfSent[sentOfChoice[choice]] = choice / topK;
            }
        }
        return new Outbound(rows, rowOfSent, sentOfChoice, elements);
    }

    private Inbound inbound() {
        int local = localExperts();
        int[] firstRows = new int[local + 1];
        long[] elements = new long[group.size()];
        for (int run = 0; run < incomingCounts.length; run++) {
            firstRows[run % local + 1] = Math.addExact(firstRows[run % local + 1], incomingCounts[run]);
            elements[run / local] += format.elements(incomingCounts[run]);
        }
        for (int expert = 0; expert < local; expert++) {
            firstRows[expert + 1] = Math.addExact(firstRows[expert + 1], firstRows[expert]);
        }
        int[] next = firstRows.clone();
        int[] receivedOfGrouped = new int[firstRows[local]];
        int[] groupedOfReceived = new int[firstRows[local]];
        int received = 0;
        for (int run = 0; run < incomingCounts.length; run++) {
            for (int left = incomingCounts[run]; left > 0; left--, received++) {
                int grouped = next[run % local]++;
                receivedOfGrouped[grouped] = received;
                groupedOfReceived[received] = grouped;
            }
        }
        return new Inbound(firstRows, receivedOfGrouped, groupedOfReceived, elements);
    }
}

package dev.muster.internal.wording;

import dev.muster.collective.Operation;
import dev.muster.memory.ReduceOp;

/** Spells a call, so that one error can show calls from several sources side by side. */
public final class CallText {
    private CallText() {}

    /** Spells a collective call with the arguments that it has. {@code data} is like {@code "8 fp32"}. */
    public static String of(Operation operation, String data, ReduceOp op, long root) {
        return operation
                + switch (operation) {
                    case ALL_REDUCE, REDUCE_SCATTER -> "(" + data + ", " + op + ")";
                    case REDUCE -> "(" + data + ", " + op + ", root " + root + ")";
                    case BROADCAST, GATHER, SCATTER -> "(" + data + ", root " + root + ")";
                    case ALL_GATHER, ALL_TO_ALL -> "(" + data + ")";
                    case BARRIER, REGISTER, EXCHANGE -> "";
                };
    }

    /** Spells an exchange by its first transfer and the number of others. */
    public static String ofExchange(boolean send, String data, long peer, long others) {
        return (send ? "send(" + data + " to " : "receive(" + data + " from ") + peer + ")"
                + (others > 0 ? " and " + others + " more" : "");
    }
}

package dev.muster.internal.call;

import dev.muster.memory.Buffer;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.Set;

/** Decides whether a single argument suits a group and its backend. */
final class ArgumentChecks {
    private final GroupInfo group;
    private final MemoryKind kind;

    /** One bit for each declared type and reduction. A look into the declared sets measured a twelfth of a small call. */
    private final long types;

    private final long reductions;

    ArgumentChecks(GroupInfo group) {
        this.group = group;
        this.kind = group.device().kind();
        types = group.capabilities().types().stream()
                .mapToLong(ArgumentChecks::bit)
                .sum();
        reductions = group.capabilities().reductions().stream()
                .mapToLong(ArgumentChecks::bit)
                .sum();
    }

    @SuppressWarnings("EnumOrdinal") // The bits never leave this object.
    private static long bit(Enum<?> value) {
        return 1L << value.ordinal();
    }

    void checkMember(String role, int rank) {
        if (rank < 0 || rank >= group.size()) {
            int position = group.members().indexOf(rank);
            throw new IllegalArgumentException(role + " " + rank + " is not a rank of group '" + group.name()
                    + "', whose ranks are 0 to " + (group.size() - 1)
                    + (position < 0 ? "" : "; world rank " + rank + " is " + position + " here"));
        }
    }

    void checkReduction(ReduceOp op) {
        if ((reductions & bit(op)) == 0) {
            throw undeclared(op, group.capabilities().reductions());
        }
    }

    /** Checks any buffer of a call. */
    void checkReadable(Buffer buffer) {
        if (!buffer.isOpen()) {
            throw new IllegalStateException(buffer + " is closed");
        }
        if (buffer.kind() != kind) {
            throw new IllegalArgumentException("group '" + group.name() + "' moves " + kind + " memory, but was given "
                    + buffer + "; ask for the group on " + buffer.kind() + " memory");
        }
        if (kind == MemoryKind.HOST && !buffer.segment().isAccessibleBy(Thread.currentThread())) {
            throw new IllegalArgumentException(buffer + " is confined to another thread");
        }
        if ((types & bit(buffer.type())) == 0) {
            throw undeclared(buffer.type(), group.capabilities().types());
        }
    }

    /** Checks what a destination needs beyond being readable. */
    void checkWritable(Buffer buffer) {
        if (kind == MemoryKind.HOST && buffer.segment().isReadOnly()) {
            throw new IllegalArgumentException(buffer + " is read-only, and cannot be a destination");
        }
    }

    private <T> IllegalArgumentException undeclared(T value, Set<T> declared) {
        return new IllegalArgumentException(
                "backend '" + group.backend() + "' does not support " + value + "; it has " + declared);
    }
}

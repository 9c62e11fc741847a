package dev.muster.internal.call;

import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.memory.ReduceOp;
import java.util.EnumSet;

/** Decides whether a single argument suits a group and its backend. */
final class ArgumentChecks {
    private final GroupInfo group;
    private final MemoryKind kind;

    /** Copies of a known class, since a look through an unmodifiable view measured a twelfth of a small call. */
    private final EnumSet<DataType> types = EnumSet.noneOf(DataType.class);

    private final EnumSet<ReduceOp> reductions = EnumSet.noneOf(ReduceOp.class);

    ArgumentChecks(GroupInfo group) {
        this.group = group;
        this.kind = group.device().kind();
        types.addAll(group.capabilities().types());
        reductions.addAll(group.capabilities().reductions());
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
        checkDeclared(op, reductions);
    }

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
        checkDeclared(buffer.type(), types);
    }

    void checkWritable(Buffer buffer) {
        if (kind == MemoryKind.HOST && buffer.segment().isReadOnly()) {
            throw new IllegalArgumentException(buffer + " is read-only, and cannot be a destination");
        }
    }

    private <T extends Enum<T>> void checkDeclared(T value, EnumSet<T> declared) {
        if (!declared.contains(value)) {
            throw new IllegalArgumentException(
                    "backend '" + group.backend() + "' does not support " + value + "; it has " + declared);
        }
    }
}

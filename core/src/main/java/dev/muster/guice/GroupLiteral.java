package dev.muster.guice;

import dev.muster.mapping.Axis;
import dev.muster.memory.MemoryKind;
import java.lang.annotation.Annotation;
import org.jspecify.annotations.Nullable;

/** A {@link Group} made at run time. It equals one written in source, by the rules of {@link Annotation}. */
record GroupLiteral(Axis value, MemoryKind kind) implements Group {
    @Override
    public Class<Group> annotationType() {
        return Group.class;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Group group && value == group.value() && kind == group.kind();
    }

    @Override
    public int hashCode() {
        return hashOfMember("value", value) + hashOfMember("kind", kind);
    }

    private static int hashOfMember(String name, Object member) {
        return (127 * name.hashCode()) ^ member.hashCode();
    }

    @Override
    public String toString() {
        return "@" + Group.class.getName() + "(value=" + value + ", kind=" + kind + ")";
    }
}

package dev.muster.it.conformance;

import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.MemoryKind;
import java.util.Set;
import java.util.function.BiFunction;

/** A backend built on {@code cpu} by a function, which claims to keep some of its properties. */
final class CpuWrapper extends WrappingProvider {
    private final BiFunction<GroupContext, Collective, Collective> wrap;
    private final Set<Property> claimed;

    CpuWrapper(BiFunction<GroupContext, Collective, Collective> wrap, Property... claimed) {
        super("wrapper", "cpu", MemoryKind.HOST);
        this.wrap = wrap;
        this.claimed = Set.of(claimed);
    }

    @Override
    protected boolean keeps(Property property) {
        return claimed.contains(property);
    }

    @Override
    protected Collective wrap(GroupContext group, Collective cpu) {
        return wrap.apply(group, cpu);
    }
}

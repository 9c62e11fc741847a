package dev.muster.examples.ring;

import dev.muster.collective.Capabilities.Property;
import dev.muster.collective.Collective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.MemoryKind;

/** The backend {@code ring}: {@code cpu} with another all-reduce. */
public final class RingProvider extends WrappingProvider {
    /** For {@link java.util.ServiceLoader}. */
    public RingProvider() {
        super("ring", "cpu", MemoryKind.HOST);
    }

    @Override
    protected Collective wrap(GroupContext group, Collective cpu) {
        return new Ring(group, cpu);
    }

    /** A ring starts each block's fold at another member, rounds at every step, and compares no calls. */
    @Override
    protected boolean keeps(Property property) {
        return property == Property.DEATH_DETECTION;
    }

    /** A wrapper is used only when it is named. This backend stands for election, so its jar alone is enough. */
    @Override
    public boolean isChosenOnlyByName() {
        return false;
    }

    /** Ahead of {@code cpu}, which has 100. */
    @Override
    public int priority() {
        return 200;
    }
}

package dev.muster.cli.internal.rehearse;

import com.google.inject.AbstractModule;
import com.google.inject.Guice;
import com.google.inject.ProvisionException;
import com.google.inject.multibindings.MapBinder;
import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.cli.internal.launch.Output;
import dev.muster.guice.MusterModule;
import dev.muster.mapping.Axis;
import dev.muster.memory.MemoryKind;
import java.util.Optional;

/** Wires one rank's {@link Rehearsal}. No other command loads Guice, and neither does a JVM that only starts ranks. */
final class RehearsalModule extends AbstractModule {
    private final Rank rank;
    private final MemoryKind kind;
    private final TrafficMeter meter;
    private final Output output;

    RehearsalModule(Rank rank, MemoryKind kind, TrafficMeter meter, Output output) {
        this.rank = rank;
        this.kind = kind;
        this.meter = meter;
        this.output = output;
    }

    /** Makes the rehearsal and runs it. A group that fails to form throws as it would without Guice. */
    RankReport rehearse(Optional<Generation> generation) throws InterruptedException {
        // Else Guice generates classes through sun.misc.Unsafe, of which the JVM warns.
        System.setProperty("guice_bytecode_gen_option", "DISABLED");
        try {
            Rehearsal rehearsal = Guice.createInjector(this).getInstance(Rehearsal.class);
            return generation.isPresent() ? rehearsal.run(generation.get()) : rehearsal.run();
        } catch (ProvisionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    @Override
    protected void configure() {
        install(MusterModule.of(rank));
        bind(MemoryKind.class).toInstance(kind);
        bind(TrafficMeter.class).toInstance(meter);
        bind(Output.class).toInstance(output);
        MapBinder<Axis, Communicator> groups = MapBinder.newMapBinder(binder(), Axis.class, Communicator.class);
        for (Axis axis : Axis.values()) {
            groups.addBinding(axis).to(MusterModule.key(axis, kind));
        }
    }
}

package dev.muster.it.packaging.program;

import com.google.inject.Guice;
import com.google.inject.Inject;
import com.google.inject.Injector;
import dev.muster.Communicator;
import dev.muster.Plan;
import dev.muster.Rank;
import dev.muster.guice.Group;
import dev.muster.guice.MusterModule;
import dev.muster.mapping.Axis;

/** Prints the name of an injected communicator. Guice generates no class to fill in a field. */
public final class Injected {
    @Inject
    @Group(Axis.DENSE_TP)
    Communicator tp;

    private Injected() {}

    public static void main(String[] args) {
        Injector injector =
                Guice.createInjector(MusterModule.of(Plan.builder().worldSize(1).build()));
        try (Rank _ = injector.getInstance(Rank.class)) {
            Injected program = new Injected();
            injector.injectMembers(program);
            IO.println(program.tp.name());
        }
    }
}

/** The {@code muster} command. It has no API, and is open because picocli and Guice fill in its classes. */
@SuppressWarnings("requires-automatic") // Guice has no module descriptor.
open module dev.muster.cli {
    requires dev.muster;
    requires dev.muster.model;
    requires com.fasterxml.jackson.core;
    requires com.fasterxml.jackson.databind;
    requires com.google.guice;
    requires info.picocli;
    requires java.management;
    requires jdk.jfr;

    // What Guice would require if it had a descriptor.
    requires com.google.common;
    requires jakarta.inject;

    uses dev.muster.collective.CollectiveProvider;
}

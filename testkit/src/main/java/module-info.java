/** A JUnit 5 extension and faults for engines, and the conformance suite that a backend extends. */
module dev.muster.testkit {
    requires transitive dev.muster;
    requires transitive org.junit.jupiter.api;
    requires java.management;
    requires org.assertj.core;

    exports dev.muster.testkit;

    opens dev.muster.testkit to
            org.junit.platform.commons;
}

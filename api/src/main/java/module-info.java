/** Muster's service interfaces, their value types and exceptions. */
@SuppressWarnings("module") // The modules that the qualified exports name are built later.
module dev.muster.api {
    requires transitive org.jspecify;

    exports dev.muster.collective;
    exports dev.muster.mapping;
    exports dev.muster.memory;
    exports dev.muster.partition;
    exports dev.muster.provider;
    exports dev.muster.rendezvous;
    exports dev.muster.scan;
    exports dev.muster.topology;
    exports dev.muster.internal.limits to
            dev.muster;
    exports dev.muster.internal.memory to
            dev.muster,
            dev.muster.cpu,
            dev.muster.cuda;
    exports dev.muster.internal.backend to
            dev.muster,
            dev.muster.cpu,
            dev.muster.jcuda,
            dev.muster.panama;

    uses dev.muster.collective.CollectiveProvider;
}

/** Muster's planners, ranks and communicators. */
@SuppressWarnings("requires-automatic") // Guice has no descriptor.
module dev.muster {
    requires transitive dev.muster.api;
    requires jdk.net;
    requires org.yaml.snakeyaml;
    requires static com.google.guice;
    requires static jdk.jfr;

    exports dev.muster;
    exports dev.muster.context;
    exports dev.muster.guice;
    exports dev.muster.launch;
    exports dev.muster.layout;

    uses dev.muster.collective.CollectiveAlgorithm;
    uses dev.muster.collective.CollectiveProvider;
    uses dev.muster.mapping.Mapping;
    uses dev.muster.memory.DeviceProvider;
    uses dev.muster.partition.PartitionedStreamsProvider;
    uses dev.muster.partition.StreamPartitioner;
    uses dev.muster.rendezvous.RendezvousProvider;
    uses dev.muster.scan.ScanKernelProvider;
    uses dev.muster.topology.ProcessTopology;

    provides dev.muster.mapping.Mapping with
            dev.muster.internal.mapping.GridMapping;
    provides dev.muster.partition.StreamPartitioner with
            dev.muster.internal.partition.SmPartitioner;
    provides dev.muster.rendezvous.RendezvousProvider with
            dev.muster.internal.rendezvous.DirectoryRendezvousProvider,
            dev.muster.internal.rendezvous.store.StoreRendezvousProvider;
    provides dev.muster.topology.ProcessTopology with
            dev.muster.internal.topology.StageTopology;
}

package dev.muster.cpu.internal.device;

import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;

/** Supplies host memory that other ranks on the machine can map. */
public final class HostDeviceProvider implements DeviceProvider {
    /** For {@link java.util.ServiceLoader}. */
    public HostDeviceProvider() {}

    @Override
    public String name() {
        return "cpu";
    }

    @Override
    public int priority() {
        return 100;
    }

    @Override
    public MemoryKind kind() {
        return MemoryKind.HOST;
    }

    @Override
    public Availability probe(Settings settings) {
        return SharedMemory.probe(settings);
    }

    @Override
    public Device open(RankContext rank) {
        return new HostDevice(SharedMemory.of(rank), rank.worldRank(), rank.settings());
    }
}

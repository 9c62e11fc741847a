package dev.muster.it.cuda;

import dev.muster.memory.Device;
import dev.muster.memory.DeviceProvider;
import dev.muster.memory.MemoryKind;
import dev.muster.panama.internal.driver.PanamaDeviceProvider;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Settings;

/** The device of {@code backend-panama}, put ahead of JCuda's. */
record PreferredDevice(DeviceProvider provider) implements DeviceProvider {
    PreferredDevice() {
        this(new PanamaDeviceProvider());
    }

    @Override
    public String name() {
        return provider.name();
    }

    @Override
    public int priority() {
        return Integer.MAX_VALUE;
    }

    @Override
    public MemoryKind kind() {
        return provider.kind();
    }

    @Override
    public Availability probe(Settings settings) {
        return provider.probe(settings);
    }

    @Override
    public Device open(RankContext rank) {
        return provider.open(rank);
    }
}

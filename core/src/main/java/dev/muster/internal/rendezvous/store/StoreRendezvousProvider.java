package dev.muster.internal.rendezvous.store;

import dev.muster.internal.rendezvous.store.StoreConnector.Role;
import dev.muster.provider.Availability;
import dev.muster.provider.RankContext;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.rendezvous.Rendezvous;
import dev.muster.rendezvous.RendezvousProvider;

/** Meets at {@code MASTER_ADDR} and {@code MASTER_PORT}: in the store of torchrun's agent, or else in rank 0's. */
public final class StoreRendezvousProvider implements RendezvousProvider {
    static final Setting<String> ADDRESS = Setting.ofString("MASTER_ADDR");
    static final Setting<Integer> PORT = Setting.ofInt("MASTER_PORT", 1, 65_535);

    private static final Setting<String> AGENT_STORE = Setting.ofString("TORCHELASTIC_USE_AGENT_STORE");

    /** For {@link java.util.ServiceLoader}. */
    public StoreRendezvousProvider() {}

    @Override
    public String name() {
        return "store";
    }

    /** Below a directory, which {@code muster run} gives however it was started itself. */
    @Override
    public int priority() {
        return 75;
    }

    /**
     * Is available if either variable is set. The lack of the other is a mistake for {@link #open} to report, not a
     * reason to meet elsewhere.
     */
    @Override
    public Availability probe(Settings settings) {
        return settings.get(ADDRESS).isPresent()
                ? Availability.available()
                : Availability.unavailable(
                        ADDRESS + " is not set", "set it and " + PORT + " to rank 0's host and a free port there");
    }

    @Override
    public Rendezvous open(RankContext rank) {
        Settings settings = rank.settings();
        int port = settings.get(PORT)
                .orElseThrow(() -> new IllegalArgumentException(
                        ADDRESS + " is set but " + PORT + " is not; set it to a free port of rank 0's host"));
        Role role = settings.get(AGENT_STORE).filter("True"::equalsIgnoreCase).isPresent()
                ? Role.AGENT_CLIENT
                : rank.worldRank() == 0 ? Role.HOST : Role.CLIENT;
        return new StoreRendezvous(
                new StoreConnector(settings.get(ADDRESS).orElseThrow(), port, role, rank), rank.timeout());
    }
}

package dev.muster;

import dev.muster.collective.CollectiveProvider;
import dev.muster.internal.join.GroupFormation;
import dev.muster.internal.join.JoinRequest;
import dev.muster.internal.join.LauncherEnvironment;
import dev.muster.internal.join.RankIdentity;
import dev.muster.internal.rendezvous.DirectoryRendezvousProvider;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import dev.muster.rendezvous.Rendezvous;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** How a rank joins. What is not given here comes from the environment, or else has a default. Immutable. */
public final class JoinOptions {
    private static final Setting<Integer> TIMEOUT_SECONDS = Setting.ofInt("MUSTER_TIMEOUT", 1, Integer.MAX_VALUE);
    private static final int DEFAULT_TIMEOUT_SECONDS = 600;

    private final Builder values;

    private JoinOptions(Builder values) {
        this.values = new Builder(values);
    }

    /** Returns the options that leave everything to the process's environment. */
    public static JoinOptions defaults() {
        return builder().build();
    }

    /** Returns a builder that starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns a builder that starts from these options. */
    public Builder toBuilder() {
        return new Builder(values);
    }

    /** Returns the settings that providers will see. */
    public Settings settings() {
        return values.settings;
    }

    /**
     * Returns the size of the world that was given outright or by a launcher; nothing if neither gave one.
     *
     * @throws IllegalArgumentException if the launchers' variables are incomplete or contradict each other
     */
    public OptionalInt worldSize() {
        return identity().stream().mapToInt(RankIdentity::worldSize).findFirst();
    }

    Optional<RankIdentity> identity() {
        return Optional.ofNullable(values.identity).or(() -> RankIdentity.fromLauncher(values.settings));
    }

    /** Returns the launchers, unless the identity was given outright. */
    Optional<LauncherEnvironment> launchers() {
        return values.identity == null ? Optional.of(new LauncherEnvironment(values.settings)) : Optional.empty();
    }

    @Nullable
    CallListener listener() {
        return values.listener;
    }

    JoinRequest request(RankIdentity identity, int gpuId, String plan) {
        Duration timeout = values.timeout != null
                ? values.timeout
                : Duration.ofSeconds(values.settings.get(TIMEOUT_SECONDS).orElse(DEFAULT_TIMEOUT_SECONDS));
        return new JoinRequest(
                values.worldName,
                identity,
                gpuId,
                plan,
                timeout,
                values.settings,
                values.rendezvous,
                List.copyOf(values.providers),
                List.copyOf(values.backends));
    }

    /** Collects options. Not safe for concurrent use. */
    public static final class Builder {
        private final List<MusterProvider> providers = new ArrayList<>();
        private final List<String> backends = new ArrayList<>();
        private String worldName = "default";
        private Settings settings;
        private @Nullable RankIdentity identity;
        private @Nullable Rendezvous rendezvous;
        private @Nullable Duration timeout;
        private @Nullable CallListener listener;

        private Builder() {
            settings = Settings.of(System.getenv());
        }

        private Builder(Builder other) {
            providers.addAll(other.providers);
            backends.addAll(other.backends);
            worldName = other.worldName;
            settings = other.settings;
            identity = other.identity;
            rendezvous = other.rendezvous;
            timeout = other.timeout;
            listener = other.listener;
        }

        /**
         * Names the world. Worlds with different names share a rendezvous without meeting; a name has one at a time.
         */
        public Builder worldName(String name) {
            worldName = name;
            return this;
        }

        /** Gives the rank and the world's size outright, in place of the launcher's, for a world on one node. */
        public Builder worldRank(int rank, int worldSize) {
            return worldRank(rank, worldSize, rank);
        }

        /** Also gives the rank's number on its node, which picks its GPU when no plan does. */
        public Builder worldRank(int rank, int worldSize, int localRank) {
            identity = new RankIdentity(rank, worldSize, localRank);
            return this;
        }

        /** Meets in a directory that all ranks can write to, in place of {@code MUSTER_RENDEZVOUS_DIR}. */
        public Builder rendezvous(Path directory) {
            rendezvous = null;
            return set(DirectoryRendezvousProvider.DIRECTORY, directory);
        }

        /** Meets in a store, which stays the caller's to close. */
        public Builder rendezvous(Rendezvous store) {
            rendezvous = store;
            return this;
        }

        /** Sets how long joining, forming a group or a call may take: else {@code MUSTER_TIMEOUT} s, or 10 minutes. */
        public Builder timeout(Duration timeout) {
            if (!timeout.isPositive()) {
                throw new IllegalArgumentException("the timeout must be positive, but is " + timeout);
            }
            this.timeout = timeout;
            return this;
        }

        /**
         * Uses the named backend, or fails, for all groups on its kind of memory. Groups on another kind keep their own
         * choice. This hides {@code MUSTER_BACKEND}.
         */
        public Builder backend(String name) {
            backends.add(name);
            return this;
        }

        /** Uses the given backend as if it were on the class path and had been named. */
        public Builder backend(CollectiveProvider provider) {
            return provider(provider).backend(provider.name());
        }

        /**
         * Compares every call with the peers' on backends that cannot see a mismatch themselves, which costs a round of
         * small messages. A group is checked if any of its members asks. This hides {@code MUSTER_CHECK}.
         *
         * <p>The checks of a group on device memory go through a backend for host memory, and there even a call that is
         * only enqueued waits until the peers have made theirs.
         */
        public Builder checkCalls(boolean check) {
            return set(GroupFormation.CHECK_CALLS, check);
        }

        /** Adds a provider of any run-time service to those on the class path, hiding one of the same name. */
        public Builder provider(MusterProvider provider) {
            providers.add(provider);
            return this;
        }

        /** Adds providers that those given already hide. */
        Builder beneathProviders(List<MusterProvider> others) {
            providers.addAll(0, others);
            return this;
        }

        /** Gives a setting outright, hiding its environment variable. */
        public <T> Builder set(Setting<T> setting, T value) {
            settings = settings.with(setting, value);
            return this;
        }

        /** Replaces the process's environment variables, the launcher's among them. */
        public Builder environment(Map<String, String> variables) {
            settings = settings.withEnvironment(variables);
            return this;
        }

        /** Reports every completed call. */
        public Builder listener(CallListener listener) {
            this.listener = listener;
            return this;
        }

        /** Returns the options as they now are. */
        public JoinOptions build() {
            return new JoinOptions(this);
        }
    }
}

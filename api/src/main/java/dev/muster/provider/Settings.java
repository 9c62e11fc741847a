package dev.muster.provider;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The values of {@link Setting}s, and the only way in which Muster and its providers see the environment. Immutable.
 */
public final class Settings {
    private final Map<String, String> environment;
    private final Map<Setting<?>, Object> given;

    private Settings(Map<String, String> environment, Map<Setting<?>, Object> given) {
        this.environment = Map.copyOf(environment);
        this.given = Map.copyOf(given);
    }

    /** Returns settings that come from the given environment variables. */
    public static Settings of(Map<String, String> environment) {
        return new Settings(environment, Map.of());
    }

    /**
     * Returns these settings with one value given outright, which hides its variable.
     *
     * @throws IllegalArgumentException if the setting does not allow the value
     */
    public <T> Settings with(Setting<T> setting, T value) {
        Map<Setting<?>, Object> more = new HashMap<>(given);
        more.put(setting, setting.checked(value));
        return new Settings(environment, more);
    }

    /** Returns the same given values over other environment variables. */
    public Settings withEnvironment(Map<String, String> environment) {
        return new Settings(environment, given);
    }

    /**
     * Returns the value given outright, else that of the setting's variable unless it is unset or blank.
     *
     * @throws IllegalArgumentException if the variable holds something that the setting does not allow
     */
    public <T> Optional<T> get(Setting<T> setting) {
        Object value = given.get(setting);
        if (value != null) {
            return Optional.of(setting.checked(value));
        }
        String text = environment.getOrDefault(setting.variable(), "").strip();
        return text.isEmpty() ? Optional.empty() : Optional.of(setting.parse(text));
    }
}

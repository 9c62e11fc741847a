package dev.muster.internal.join;

import dev.muster.collective.Collective;
import dev.muster.collective.Interceptor;
import dev.muster.collective.Interceptor.Membership;
import dev.muster.internal.call.FormedGroup;
import dev.muster.memory.Device;
import dev.muster.provider.MusterProvider;
import dev.muster.provider.RankContext;
import java.util.List;
import java.util.function.Supplier;

/** Applies the interceptors that a rank was given, the first innermost. */
public final class Interceptors {
    private final List<Interceptor> all;

    Interceptors(List<MusterProvider> given) {
        all = given.stream()
                .filter(Interceptor.class::isInstance)
                .map(Interceptor.class::cast)
                .toList();
    }

    /** Forms a group within each interceptor, and wraps its backend in each. */
    public FormedGroup form(Membership group, Supplier<FormedGroup> formation) {
        Supplier<FormedGroup> outermost = formation;
        for (Interceptor interceptor : all) {
            Supplier<FormedGroup> inner = outermost;
            outermost = () -> {
                FormedGroup formed = interceptor.form(group, inner);
                try {
                    Collective wrapped = interceptor.wrap(group, formed.info().capabilities(), formed.collective());
                    return formed.wrapped(formed.info(), wrapped);
                } catch (RuntimeException | Error e) {
                    // The peers have formed the group, and would otherwise wait in it for this member.
                    formed.collective().close();
                    throw e;
                }
            };
        }
        return outermost.get();
    }

    Device wrap(RankContext rank, Device device) {
        Device outermost = device;
        for (Interceptor interceptor : all) {
            outermost = interceptor.wrap(rank, outermost);
        }
        return outermost;
    }
}

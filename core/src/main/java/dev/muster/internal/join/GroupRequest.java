package dev.muster.internal.join;

import dev.muster.collective.Interceptor.Membership;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.RankContext;
import java.util.List;

/** What interceptors are told of a group. */
public record GroupRequest(RankContext owner, String name, List<Integer> members, MemoryKind kind)
        implements Membership {}

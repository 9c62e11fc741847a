package dev.muster.cli.internal.rehearse.sharded;

import static java.util.Objects.requireNonNull;

import com.google.inject.Inject;
import com.google.inject.Provider;
import dev.muster.Communicator;
import dev.muster.Rank;
import dev.muster.context.ContextParallel;
import dev.muster.layout.TokenLayouts;
import dev.muster.mapping.Axis;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.model.Range;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What one copy of a model runs on: a rank, a kind of memory, and communicators that copies of other names do not use.
 */
public final class ModelContext {
    private final Rank rank;
    private final MemoryKind kind;
    private final Map<Axis, Provider<Communicator>> groups;
    private final Optional<String> name;
    private final MatrixCollectives collectives;
    private @Nullable ContextParallel context;
    private @Nullable ContextParallel scanner;

    /** Creates a context on the rank's ordinary communicators. */
    @Inject
    ModelContext(Rank rank, MemoryKind kind, Map<Axis, Provider<Communicator>> groups) {
        this(rank, kind, groups, Optional.empty());
    }

    private ModelContext(Rank rank, MemoryKind kind, Map<Axis, Provider<Communicator>> groups, Optional<String> name) {
        this.rank = rank;
        this.kind = kind;
        this.groups = groups;
        this.name = name;
        collectives = new MatrixCollectives(device());
    }

    /** Returns a context with communicators of its own, which may be in use at the same time as this one. */
    public ModelContext named(String name) {
        return new ModelContext(rank, kind, groups, Optional.of(name));
    }

    public MatrixCollectives collectives() {
        return collectives;
    }

    Rank rank() {
        return rank;
    }

    Device device() {
        return rank.device(kind);
    }

    public Communicator world() {
        return rank.world(kind);
    }

    public Communicator group(Axis axis) {
        return name.isEmpty()
                ? requireNonNull(groups.get(axis)).get()
                : group(axis.key(), rank.mapping().group(axis, rank.worldRank()));
    }

    public Communicator stageGroup(String stage) {
        Communicator ordinary = rank.stageGroup(stage, kind);
        return group(ordinary.name(), ordinary.members());
    }

    private Communicator group(String key, List<Integer> members) {
        return rank.group(name.map(prefix -> prefix + "/" + key).orElse(key), members, kind);
    }

    /** Returns this rank's share of some items that an axis splits. */
    Range share(Axis axis, int items) {
        return Range.part(items, size(axis), index(axis));
    }

    int size(Axis axis) {
        return rank.mapping().size(axis);
    }

    int index(Axis axis) {
        return rank.mapping().index(axis, rank.worldRank());
    }

    /** Returns the cp group with the plan's settings, forming it at the first request. */
    ContextParallel context() {
        if (context == null) {
            ContextParallel.Builder builder = ContextParallel.builder(rank).kind(kind);
            name.ifPresent(builder::name);
            context = builder.build();
        }
        return context;
    }

    /** Returns what does the arithmetic of scans: the cp group itself on the host, and else a host group of one. */
    public ContextParallel scanner() {
        if (scanner == null) {
            scanner = kind == MemoryKind.HOST
                    ? context()
                    : ContextParallel.builder(rank)
                            .contiguous(1)
                            .name(name.orElse("") + "/alone")
                            .build();
        }
        return scanner;
    }

    TokenLayouts layouts(int hidden) {
        TokenLayouts.Builder layouts =
                TokenLayouts.builder(rank, DataType.FP32, hidden).kind(kind);
        name.ifPresent(layouts::name);
        if (kind != MemoryKind.HOST) {
            layouts.kernels(new CopyingKernels(device()));
        }
        return layouts.build();
    }
}

package dev.muster.it.soak;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.muster.JoinOptions;
import dev.muster.collective.Call;
import dev.muster.collective.Capabilities;
import dev.muster.collective.Collective;
import dev.muster.collective.CollectiveProvider;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.collective.CpuProvider;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Setting;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The {@code cpu} backend with one defect, to show that the runs notice it. */
final class DefectiveBackend implements CollectiveProvider {
    private final Kind kind;
    private final CollectiveProvider cpu = new CpuProvider();
    private final List<Object> hoard = new ArrayList<>();

    enum Kind {
        NONE,
        /** Some all-gathers get one bit of their last element wrong. */
        FLIPPED_BIT,
        /** A barrier waits for nobody. */
        HOLLOW_BARRIER,
        /** A barrier never returns, and has no deadline. */
        ENDLESS_BARRIER,
        /** Each barrier keeps some of everything until the rank closes or the process ends. */
        LEAKS,
        /** Each group leaves a file behind. */
        LITTER,
        /** A member that has seen a failure never gets out of it. */
        STUCK_SURVIVOR
    }

    DefectiveBackend(Kind kind) {
        this.kind = kind;
    }

    /** Without a defect nothing stands between a run and {@code cpu}. */
    JoinOptions.Builder chooseBackend(JoinOptions.Builder options) {
        return kind == Kind.NONE ? options.backend("cpu") : options.backend(this);
    }

    @Override
    public String name() {
        return "defective";
    }

    @Override
    public MemoryKind kind() {
        return cpu.kind();
    }

    @Override
    public Capabilities capabilities() {
        return cpu.capabilities();
    }

    @Override
    public Collective open(GroupContext group) {
        return new ForwardingCollective(cpu.open(group)) {
            @Override
            public void allGather(Call call) {
                super.allGather(call);
                if (kind == Kind.FLIPPED_BIT && call.count() > 0 && call.sequence() % 4 == 0) {
                    MemorySegment result = call.destination().segment();
                    long end = call.destinationOffset() + group.size() * call.count();
                    long last = (end - 1) * call.type().bytes();
                    result.set(JAVA_BYTE, last, (byte) (result.get(JAVA_BYTE, last) ^ 1));
                }
            }

            @Override
            public void barrier(Call call) {
                switch (kind) {
                    case HOLLOW_BARRIER -> {}
                    case ENDLESS_BARRIER -> hang();
                    case LEAKS -> {
                        leak(group);
                        super.barrier(call);
                    }
                    default -> super.barrier(call);
                }
            }

            @Override
            public void abort(CommunicationException cause) {
                if (kind == Kind.STUCK_SURVIVOR) {
                    hang();
                }
                super.abort(cause);
            }

            @Override
            public void close() {
                super.close();
                if (kind == Kind.LITTER) {
                    litter(group);
                }
            }
        };
    }

    @SuppressWarnings("MustBeClosedChecker") // That is the defect.
    private void leak(GroupContext group) {
        hoard.add(new byte[1 << 19]);
        hoard.add(group.device().allocate(DataType.UINT8, 8 << 20).segment().fill((byte) 1));
        Thread.ofPlatform().daemon().start(DefectiveBackend::hang);
        try {
            FileChannel file = FileChannel.open(Path.of(System.getProperty("java.home"), "release"));
            hoard.add(file);
            for (int i = 0; i < 16; i++) {
                file.map(MapMode.READ_ONLY, 0, 1, Arena.global());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void litter(GroupContext group) {
        try {
            Path directory = group.owner()
                    .settings()
                    .get(Setting.SHARED_MEMORY_DIRECTORY)
                    .orElseThrow();
            Files.createTempFile(directory, "litter", "");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void hang() {
        while (true) {
            LockSupport.park();
        }
    }
}

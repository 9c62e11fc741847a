package dev.muster.cli.internal.rehearse;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.muster.collective.Batch;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.ForwardingCollective;
import dev.muster.collective.GroupContext;
import dev.muster.collective.WrappingProvider;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.MemoryKind;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.stream.IntStream;

/** Wraps {@code cpu}, and spoils one element of the result of the calls that the environment names. */
public final class CorruptingBackend extends WrappingProvider {
    /** The calls to spoil, as {@code GROUP OPERATION TYPE}. */
    static final Setting<String> CALLS = Setting.ofString("WRONG_CALLS");

    /** What to add to an fp32 element. */
    static final Setting<String> ERROR = Setting.ofString("WRONG_BY");

    /** A file in which to list every call that has a result. */
    static final Setting<String> LOG = Setting.ofString("WRONG_LOG");

    public CorruptingBackend() {
        super("corrupting", "cpu", MemoryKind.HOST);
    }

    @Override
    protected Collective wrap(GroupContext group, Collective cpu) {
        return new Spoiler(group, cpu);
    }

    private static final class Spoiler extends ForwardingCollective {
        private final GroupContext group;
        private final Settings settings;

        Spoiler(GroupContext group, Collective cpu) {
            super(cpu);
            this.group = group;
            settings = group.owner().settings();
        }

        @Override
        public void allReduce(Call call) {
            super.allReduce(call);
            spoil(call, call.count());
        }

        @Override
        public void reduceScatter(Call call) {
            super.reduceScatter(call);
            spoil(call, call.sourceBlocks().count(group.rank()));
        }

        @Override
        public void allGather(Call call) {
            super.allGather(call);
            spoil(call, allBlocks(call));
        }

        @Override
        public void allToAll(Call call) {
            super.allToAll(call);
            spoil(call, allBlocks(call));
        }

        @Override
        public void gather(Call call) {
            super.gather(call);
            spoil(call, group.rank() == call.root() ? allBlocks(call) : 0);
        }

        @Override
        public void broadcast(Call call) {
            super.broadcast(call);
            spoil(call, call.count());
        }

        @Override
        public void exchange(Call call, Batch batch) {
            super.exchange(call, batch);
            for (int i = 0; i < batch.size(); i++) {
                Batch.Transfer transfer = batch.get(i);
                spoil(call, transfer.buffer(), transfer.offset(), transfer.isSend() ? 0 : transfer.count());
            }
        }

        private long allBlocks(Call call) {
            return IntStream.range(0, group.size())
                    .mapToLong(call.destinationBlocks()::count)
                    .sum();
        }

        private void spoil(Call call, long written) {
            if (written > 0) {
                spoil(call, call.destination(), call.destinationOffset(), written);
            }
        }

        private void spoil(Call call, Buffer destination, long offset, long written) {
            if (written == 0) {
                return;
            }
            String name = group.name() + " " + call.operation() + " " + destination.type();
            settings.get(LOG).ifPresent(file -> append(Path.of(file), name));
            if (settings.get(CALLS).filter(name::equals).isPresent()) {
                MemorySegment last = destination.slice(offset + written - 1, 1).segment();
                if (destination.type() == DataType.FP32) {
                    float error = Float.parseFloat(settings.get(ERROR).orElse("0.05"));
                    last.set(JAVA_FLOAT_UNALIGNED, 0, last.get(JAVA_FLOAT_UNALIGNED, 0) + error);
                } else {
                    last.set(JAVA_BYTE, 0, (byte) (last.get(JAVA_BYTE, 0) - 1));
                }
            }
        }

        private static void append(Path file, String line) {
            try {
                Files.writeString(file, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}

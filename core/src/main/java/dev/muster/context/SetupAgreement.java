package dev.muster.context;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.muster.Communicator;
import dev.muster.mapping.ContextSettings;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.provider.MusterException;
import dev.muster.provider.UnavailableException;
import dev.muster.scan.ScanKernel;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The checks that make a {@link ContextParallel} open on all members or on none. They are needed because each member
 * has an environment and a class path of its own.
 */
final class SetupAgreement {
    /** The most bytes of text that one member sends; a longer text is cut. */
    private static final int BYTES = 1024;

    private final Communicator group;
    private final Device device;

    SetupAgreement(Communicator group, Device device) {
        this.group = group;
        this.device = device;
    }

    /** Throws on every member unless all have the same settings. */
    void checkSame(ContextSettings settings) {
        Map<String, List<Integer>> ranks = ranksByText(settings.toString());
        if (ranks.size() > 1) {
            throw new MusterException("the members of group '" + group.name()
                    + "' have different context_parallel settings; give them in the deployment file, or set the same"
                    + " CP_ variables on every rank" + lines(ranks));
        }
    }

    /** Returns what {@code opener} gives, if it succeeds on every member. */
    ScanKernel openOnAll(String name, Supplier<ScanKernel> opener) {
        ScanKernel kernel;
        try {
            kernel = opener.get();
        } catch (RuntimeException | LinkageError e) {
            String reason = e instanceof UnavailableException ? String.valueOf(e.getMessage()) : e.toString();
            throw unavailable(name, ranksByText(reason), e);
        } catch (Error e) {
            group.fail(e);
            throw e;
        }
        try {
            Map<String, List<Integer>> reasons = ranksByText("");
            if (reasons.size() > 1) {
                throw unavailable(name, reasons, null);
            }
            return kernel;
        } catch (RuntimeException e) {
            kernel.close();
            throw e;
        }
    }

    private static UnavailableException unavailable(
            String name, Map<String, List<Integer>> reasons, @Nullable Throwable cause) {
        reasons.remove("");
        return new UnavailableException("scan_backend '" + name + "' cannot be used" + lines(reasons), cause);
    }

    private static String lines(Map<String, List<Integer>> ranks) {
        return ranks.entrySet().stream()
                .map(entry -> "\n  world ranks " + entry.getValue() + ": " + entry.getKey())
                .collect(joining());
    }

    private Map<String, List<Integer>> ranksByText(String own) {
        // An all-gather only moves bits, so any type will do that the backend has.
        DataType type = group.capabilities().types().iterator().next();
        byte[] texts = new byte[BYTES * group.size()];
        Buffer sent = Buffer.wrap(MemorySegment.ofArray(Arrays.copyOf(own.getBytes(UTF_8), BYTES)), type);
        Buffer received = Buffer.wrap(MemorySegment.ofArray(texts), type);
        try (Buffer all = device.allocate(type, received.count())) {
            long offset = group.rank() * sent.count();
            device.copy(sent, 0, all, offset, sent.count());
            group.allGather(all, offset, all, 0, sent.count());
            device.copy(all, received);
        } catch (RuntimeException | Error e) {
            group.fail(e);
            throw e;
        }
        Map<String, List<Integer>> ranks = new LinkedHashMap<>();
        for (int member = 0; member < group.size(); member++) {
            String text = new String(texts, member * BYTES, BYTES, UTF_8).replace("\0", "");
            ranks.computeIfAbsent(text, _ -> new ArrayList<>())
                    .add(group.members().get(member));
        }
        return ranks;
    }
}

package dev.muster.cpu.internal.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.collective.ControlFile.Layout;
import dev.muster.cpu.internal.collective.ControlMappings.Mapping;
import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.cpu.internal.memory.RankDirectory;
import dev.muster.cpu.internal.memory.SharedFiles;
import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.AccessMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Sets a group up. Member 0 makes the control file; each member reserves its own region and leaves a mark there.
 * Seeing every mark proves that the memory is shared, which equal host names or paths do not. The file then loses its
 * name, and goes when the last mapping does.
 */
final class CpuGroupSetup {
    /** The stages of a pair fit in a second-level cache; a quarter of this measured a tenth slower. */
    private static final int LARGEST_STAGE_BYTES = 128 << 10;

    private static final int SMALLEST_STAGE_BYTES = 16 << 10;

    /** Stages shrink in large groups, so that an engine's groups fit in the 64 MB that Docker gives. */
    private static final int STAGE_BYTES_OF_A_GROUP = 1 << 20;

    /**
     * Every reader maps every buffer that is lent to it, and the JVM crashes once a process has some 65,000 mappings.
     * Where ranks are threads, an axis with more pairs of members than this therefore stages all of its data.
     */
    private static final int MOST_SIMULATED_PAIRS = 2048;

    private final GroupContext group;
    private final ControlMappings mappings;
    private final SharedMemory memory;
    private final RankDirectory directory;

    /** What a member tells the others; member 0's file and stage size hold for all. */
    private record Greeting(int version, String directory, long file, int stageBytes, boolean wantsLanes) {
        byte[] encode() {
            return (version + " " + directory + " " + file + " " + stageBytes + " " + wantsLanes).getBytes(UTF_8);
        }

        static Greeting decode(byte[] bytes) {
            String[] words = new String(bytes, UTF_8).split(" ", -1);
            if (!words[0].equals(String.valueOf(ControlFile.VERSION))) {
                throw new UnavailableException("a peer's cpu backend has version " + words[0] + " and this one "
                        + ControlFile.VERSION + "; run the same release of Muster on all ranks");
            }
            return new Greeting(
                    ControlFile.VERSION,
                    words[1],
                    Long.parseLong(words[2]),
                    Integer.parseInt(words[3]),
                    Boolean.parseBoolean(words[4]));
        }
    }

    CpuGroupSetup(GroupContext group, ControlMappings mappings) {
        this.mappings = mappings;
        this.group = group;
        memory = SharedMemory.of(group.owner());
        directory = memory.directory();
    }

    CpuCollective attach() {
        Greeting own = new Greeting(
                ControlFile.VERSION, directory.name(), memory.nextId(), stageBytes(), Lanes.areWanted(group.owner()));
        Path ownFile = Allocation.file(directory.path(), own.file());
        try {
            try {
                if (group.rank() == 0) {
                    create(ownFile, new Layout(group.size(), own.stageBytes()));
                }
                return attach(group.share(own.encode()));
            } finally {
                Files.deleteIfExists(ownFile);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private int stageBytes() {
        int fitting = Math.clamp(STAGE_BYTES_OF_A_GROUP / group.size(), SMALLEST_STAGE_BYTES, LARGEST_STAGE_BYTES);
        return group.owner().settings().get(Setting.STAGING_BYTES).orElse(fitting);
    }

    private void create(Path path, Layout layout) throws IOException {
        directory.createFile(path);
        SharedFiles.reserve(path, 0, layout.region(0));
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            file.setLength(layout.region(group.size()));
        }
    }

    private CpuCollective attach(List<byte[]> greetings) throws IOException {
        Greeting first = Greeting.decode(greetings.getFirst());
        Path path = Allocation.file(directory.sibling(first.directory()), first.file());
        Layout layout = new Layout(group.size(), first.stageBytes());
        try {
            path.getFileSystem().provider().checkAccess(path, AccessMode.WRITE);
        } catch (IOException e) {
            throw notShared(0, e.toString());
        }
        SharedFiles.reserve(path, layout.region(group.rank()), layout.regionBytes);
        Mapping mapping = mappings.acquire(
                path,
                () -> greetings.stream()
                        .map(Greeting::decode)
                        .map(Greeting::directory)
                        .toList());
        try {
            boolean pairWantsLanes = group.size() == 2
                    && greetings.stream().map(Greeting::decode).anyMatch(Greeting::wantsLanes);
            return meet(mapping, new ControlFile(mapping.segment, layout), pairWantsLanes);
        } catch (IOException | RuntimeException | Error e) {
            mapping.release();
            throw e;
        }
    }

    private CpuCollective meet(Mapping mapping, ControlFile file, boolean pairWantsLanes) throws IOException {
        Membership roster = new Membership(file, group.rank(), group.members(), directory, mapping.directories);
        for (String member : mapping.directories) {
            directory.watch(member);
        }
        roster.announcePresence();
        group.share(new byte[0]);
        for (int member = 0; member < group.size(); member++) {
            if (!roster.hasAppeared(member)) {
                throw notShared(member, "its mark is not in the group's file");
            }
        }
        return new CpuCollective(
                group, mapping, file, roster, new ExposedAllocations(memory, mayLend(roster)), pairWantsLanes);
    }

    private boolean mayLend(Membership roster) {
        return !roster.isSimulated() || group.owner().worldSize() * (group.size() - 1L) <= MOST_SIMULATED_PAIRS;
    }

    private UnavailableException notShared(int member, String finding) {
        return new UnavailableException("the memory of rank " + group.members().get(member) + " cannot be reached in "
                + directory.path().getParent() + " (" + finding + "); run the group as one user on one host, with one "
                + Setting.SHARED_MEMORY_DIRECTORY + "; across hosts use tcp, or mpi from muster-backend-panama");
    }
}

package dev.muster.cpu.internal.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.collective.CollectiveAlgorithm;
import dev.muster.collective.GroupContext;
import dev.muster.cpu.internal.collective.ControlFile.Layout;
import dev.muster.cpu.internal.collective.ControlMappings.Mapping;
import dev.muster.cpu.internal.memory.Allocation;
import dev.muster.cpu.internal.memory.RankDirectory;
import dev.muster.cpu.internal.memory.SharedFiles;
import dev.muster.cpu.internal.memory.SharedMemory;
import dev.muster.internal.backend.SharedCallLog;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.AccessMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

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
     * Every reader maps every buffer that it reads in place, and the JVM crashes once a process has some 65,000
     * mappings. Where ranks are threads, an axis with more pairs of members than this therefore stages all of its data.
     */
    private static final int MOST_SIMULATED_PAIRS = 2048;

    private final GroupContext group;
    private final ControlMappings mappings;
    private final SharedMemory memory;
    private final RankDirectory directory;

    /** What a member tells the others; member 0's file and stage size hold for all. */
    private record MemberInfo(int version, String directory, long file, int stageBytes, boolean wantsLanes) {
        byte[] encode() {
            return (version + " " + directory + " " + file + " " + stageBytes + " " + wantsLanes).getBytes(UTF_8);
        }

        static MemberInfo decode(byte[] bytes) {
            String[] words = new String(bytes, UTF_8).split(" ", -1);
            if (!words[0].equals(String.valueOf(ControlFile.VERSION))) {
                throw new UnavailableException("a peer's cpu backend has version " + words[0] + " and this one "
                        + ControlFile.VERSION + "; run the same release of Muster on all ranks");
            }
            return new MemberInfo(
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
        MemberInfo own = new MemberInfo(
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

    private CpuCollective attach(List<byte[]> infos) throws IOException {
        MemberInfo first = MemberInfo.decode(infos.getFirst());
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
                () -> infos.stream()
                        .map(MemberInfo::decode)
                        .map(MemberInfo::directory)
                        .toList());
        try {
            boolean pairWantsLanes =
                    group.size() == 2 && infos.stream().map(MemberInfo::decode).anyMatch(MemberInfo::wantsLanes);
            return meet(mapping, new ControlFile(mapping.segment, layout), pairWantsLanes);
        } catch (IOException | RuntimeException | Error e) {
            mapping.release();
            throw e;
        }
    }

    private CpuCollective meet(Mapping mapping, ControlFile file, boolean pairWantsLanes) throws IOException {
        Membership membership = new Membership(file, group.rank(), group.members(), directory, mapping.directories);
        for (String member : mapping.directories) {
            directory.watch(member);
        }
        membership.announcePresence();
        group.share(new byte[0]);
        for (int member = 0; member < group.size(); member++) {
            if (!membership.hasAppeared(member)) {
                throw notShared(member, "its mark is not in the group's file");
            }
        }
        Runnable unmap = mapping::release;
        if (group instanceof SharedCallLog log) {
            unmap = () -> {
                log.unshareLogs();
                mapping.release();
            };
        }
        Thresholds thresholds = Thresholds.of(group.size(), pairWantsLanes);
        for (Variant named : namedVariants().reversed()) {
            thresholds = thresholds.preferring(named);
        }
        CpuCollective collective = new CpuCollective(
                group, file, membership, new ExposedAllocations(memory, mayExpose(membership)), thresholds, unmap);
        if (group instanceof SharedCallLog log) {
            log.shareLogs(file::log);
        }
        return collective;
    }

    /** Returns the variants that the user has asked for. The members have checked that they ask for the same. */
    private List<Variant> namedVariants() {
        String names =
                group.owner().settings().get(CollectiveAlgorithm.REQUESTED).orElse("");
        return Arrays.stream(names.split(",", -1))
                .flatMap(name -> Stream.of(Variant.values()).filter(variant -> variant.algorithm.equals(name.strip())))
                .toList();
    }

    private boolean mayExpose(Membership membership) {
        return !membership.isSimulated() || group.owner().worldSize() * (group.size() - 1L) <= MOST_SIMULATED_PAIRS;
    }

    private UnavailableException notShared(int member, String finding) {
        return new UnavailableException("the memory of rank " + group.members().get(member) + " cannot be reached in "
                + directory.path().getParent() + " (" + finding + "); run the group as one user on one host, with one "
                + Setting.SHARED_MEMORY_DIRECTORY + "; across hosts use tcp, or mpi from muster-backend-panama");
    }
}

package dev.muster.jcuda.internal.collective;

import dev.muster.collective.Collective;
import dev.muster.collective.GroupContext;
import dev.muster.cuda.internal.CudaDriverException;
import dev.muster.jcuda.internal.device.RankGpu;
import dev.muster.jcuda.internal.driver.CudaKernel;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;

/** Opens one member's end of a group, in steps that all members take together. */
final class CudaIpcGroupSetup {
    /** Tells threads from processes, which a PID does not across containers. */
    private static final String PROCESS = UUID.randomUUID().toString();

    private final GroupContext group;
    private final RankGpu gpu;
    private final int self;

    private record Member(boolean sameProcess, String gpu, long context, Path notice) {}

    CudaIpcGroupSetup(GroupContext group, RankGpu gpu) {
        this.group = group;
        this.gpu = gpu;
        self = group.rank();
    }

    Collective attach() {
        try {
            Path own = MemberStatusFile.create(directory());
            try {
                return attach(introduce(own));
            } finally {
                Files.deleteIfExists(own);
            }
        } catch (IOException e) {
            throw new UnavailableException(
                    "the members cannot share a file (" + e + "); they need one host and one "
                            + Setting.SHARED_MEMORY_DIRECTORY
                            + "; across hosts install NCCL and add dev.muster:muster-backend-panama",
                    e);
        }
    }

    private Path directory() {
        Path memory = Path.of("/dev/shm");
        return group.owner()
                .settings()
                .get(Setting.SHARED_MEMORY_DIRECTORY)
                .orElse(Files.isWritable(memory) ? memory : Path.of(System.getProperty("java.io.tmpdir")))
                .toAbsolutePath();
    }

    private List<Member> introduce(Path notice) {
        return SharedFields.share(
                        group, PROCESS, gpu.context().uuid(), gpu.context().handle(), notice)
                .stream()
                .map(said ->
                        new Member(said.text(0).equals(PROCESS), said.text(1), said.number(2), Path.of(said.text(3))))
                .toList();
    }

    private Collective attach(List<Member> members) throws IOException {
        List<MemberStatusFile> notices = new ArrayList<>();
        CudaIpcTuning tuning;
        IpcWorkspace workspace;
        try {
            for (Member member : members) {
                notices.add(MemberStatusFile.open(member.notice()));
                if (member.sameProcess() && notices.size() - 1 != self) {
                    notices.getLast().close();
                }
            }
            tuning = agreeOnTuning(members);
            notices.get(self).claim();
            workspace = new IpcWorkspace(gpu, tuning);
        } catch (IOException | RuntimeException e) {
            notices.stream().skip(self).findFirst().ifPresent(MemberStatusFile::markLetGo);
            notices.forEach(MemberStatusFile::close);
            throw e;
        }
        PeerMappings links = new PeerMappings(
                gpu, self, notices, members.stream().map(Member::sameProcess).toList(), workspace);
        try {
            KernelParameters parameters = link(members, tuning, workspace, links);
            GroupFailureMonitor health = new GroupFailureMonitor(group, links.status(), notices);
            BufferRegistry registry = new BufferRegistry(group, links);
            CollectiveLauncher launcher = new CollectiveLauncher(
                    gpu.kernels(), new BlockBudget(gpu, neighbours(members)), parameters, tuning, registry, self);
            return new CudaIpcCollective(
                    launcher, registry, health, links, new CudaIpcWatchdog(group.name(), gpu, links, health));
        } catch (RuntimeException e) {
            new CudaIpcWatchdog(group.name(), gpu, links, null).close();
            throw e;
        }
    }

    private CudaIpcTuning agreeOnTuning(List<Member> members) {
        return CudaIpcTuning.preference(
                        group.owner().settings(), group.size(), gpu.context().smCount(), neighbours(members))
                .agree(group);
    }

    /** Returns how many members are on this member's GPU. Those in other processes count, as MPS runs them together. */
    private int neighbours(List<Member> members) {
        return (int) members.stream().filter(this::isOnOwnGpu).count();
    }

    private boolean isOnOwnGpu(Member member) {
        return member.gpu().equals(gpu.context().uuid());
    }

    /** Maps every workspace, and tries each pair both ways: a driver may grant access that the hardware then drops. */
    private KernelParameters link(
            List<Member> members, CudaIpcTuning tuning, IpcWorkspace workspace, PeerMappings links) {
        IpcAddress own = links.offer(workspace.address()).orElse(new IpcAddress(workspace.address(), 0, ""));
        if (own.handle().isEmpty() && !members.stream().allMatch(Member::sameProcess)) {
            throw new UnavailableException("the driver exports no IPC handles; run the ranks as threads");
        }
        List<SharedFields> offers = SharedFields.share(group, workspace.token(), own.text());
        long[] workspaces = new long[members.size()];
        Arrays.setAll(
                workspaces,
                i -> reach(i, members.get(i), IpcAddress.parse(offers.get(i).text(1)), links));
        KernelParameters parameters = new KernelParameters(group, tuning, workspaces, links.status());
        gpu.resources().courier().run(stream -> gpu.kernels().launch(parameters.of(CudaKernel.PROBE), 1, stream));
        group.share(new byte[0]);
        for (int member = 0; member < members.size(); member++) {
            if (!workspace.isLinkedWith(member, offers.get(member).number(0))) {
                throw new UnavailableException("the driver grants access between this GPU and that of rank "
                        + group.members().get(member) + ", but data does not arrive; check the IOMMU and PCIe ACS");
            }
        }
        return parameters;
    }

    private long reach(int index, Member member, IpcAddress workspace, PeerMappings links) {
        try {
            if (member.sameProcess() && !isOnOwnGpu(member)) {
                gpu.context().enablePeerAccess(member.context());
            }
            return links.reach(index, workspace);
        } catch (CudaDriverException e) {
            throw new UnavailableException(
                    "the GPU of rank " + group.members().get(index) + " is out of reach: " + e.getMessage()
                            + "; `nvidia-smi topo -p2p r` shows which GPUs can be peers",
                    e);
        }
    }
}

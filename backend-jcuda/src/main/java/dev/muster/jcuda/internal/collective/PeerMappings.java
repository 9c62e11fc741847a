package dev.muster.jcuda.internal.collective;

import dev.muster.jcuda.internal.device.RankGpu;
import dev.muster.jcuda.internal.driver.JCudaMemoryDriver.Export;
import dev.muster.memory.Buffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The mappings between a member's device memory and its peers'. They must outlive the group until the peers have
 * unmapped them.
 */
final class PeerMappings {
    private final RankGpu gpu;
    private final int self;
    private final List<MemberStatusFile> notices;
    private final List<Boolean> sameProcess;
    private final IpcWorkspace workspace;
    private final KernelStatus status;
    private final Map<String, Long> imports = new HashMap<>();
    private final List<Buffer> lent = new ArrayList<>();

    PeerMappings(
            RankGpu gpu, int self, List<MemberStatusFile> notices, List<Boolean> sameProcess, IpcWorkspace workspace) {
        this.gpu = gpu;
        this.self = self;
        this.notices = notices;
        this.sameProcess = sameProcess;
        this.workspace = workspace;
        status = new KernelStatus(gpu.resources().pinned().take());
    }

    KernelStatus status() {
        return status;
    }

    /** Describes an address of this member for its peers, or returns nothing if they cannot map its memory. */
    Optional<IpcAddress> offer(long address) {
        Optional<Export> export = gpu.memoryCalls().export(address);
        export.ifPresent(whole -> gpu.resources().memory().keepForPeers(whole.base()));
        return export.map(whole -> new IpcAddress(whole.base(), address - whole.base(), whole.handle()));
    }

    /** Keeps memory that peers map, and that is not the pool's, from being freed by its own device. */
    void keep(Buffer buffer, IpcAddress place) {
        if (!gpu.resources().memory().keepForPeers(place.base())) {
            buffer.retain();
            lent.add(buffer);
        }
    }

    /** Returns this member's address for another member's address, mapping each allocation once. */
    long reach(int member, IpcAddress place) {
        if (sameProcess.get(member)) {
            return place.base() + place.offset();
        }
        return imports.computeIfAbsent(place.handle(), gpu.memoryCalls()::open) + place.offset();
    }

    void markClosed() {
        notices.get(self).markClosed();
    }

    void checkPulses() {
        for (int member = 0; member < notices.size(); member++) {
            if (!sameProcess.get(member)) {
                notices.get(member).checkAlive();
            }
        }
    }

    void letGo() {
        try {
            imports.values().forEach(gpu.memoryCalls()::close);
        } finally {
            notices.get(self).markLetGo();
        }
    }

    boolean havePeersLetGo() {
        return notices.stream().allMatch(MemberStatusFile::hasLetGo);
    }

    void recycle() {
        notices.forEach(MemberStatusFile::close);
        lent.forEach(Buffer::release);
        workspace.recycle();
        gpu.resources().pinned().give(status.page());
    }
}

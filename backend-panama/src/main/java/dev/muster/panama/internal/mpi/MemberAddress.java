package dev.muster.panama.internal.mpi;

import dev.muster.collective.GroupContext;
import dev.muster.provider.Setting;
import dev.muster.provider.UnavailableException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The MPI process and tags on which a member of a group receives. Each member chooses its own tags, so forming a group
 * involves no other process.
 *
 * @param chunkBytes the longest message that the member wants; the group takes the least
 */
record MemberAddress(long job, int process, int dataTag, int chunkBytes) {
    /** Raised whenever two releases could misunderstand each other's messages. */
    private static final int VERSION = 1;

    private static final int LARGEST_CHUNK_BYTES = 512 << 10;
    private static final int SMALLEST_CHUNK_BYTES = 32 << 10;

    /** Chunks shrink in a large group, since a member has stages for each peer. */
    private static final int CHUNK_BYTES_OF_A_GROUP = 4 << 20;

    int controlTag() {
        return dataTag + 1;
    }

    /** Returns the addresses of all members, in group order. */
    static List<MemberAddress> exchange(MpiSession session, GroupContext group) {
        int chunkBytes = group.owner()
                .settings()
                .get(Setting.STAGING_BYTES)
                .orElse(Math.clamp(CHUNK_BYTES_OF_A_GROUP / group.size(), SMALLEST_CHUNK_BYTES, LARGEST_CHUNK_BYTES));
        MemberAddress own = new MemberAddress(session.job(), session.process(), session.reserveTags(2), chunkBytes);
        List<MemberAddress> all =
                group.share(own.encode()).stream().map(MemberAddress::decode).toList();
        Set<Integer> processes = new HashSet<>();
        for (int member = 0; member < all.size(); member++) {
            String rank = "rank " + group.members().get(member);
            if (all.get(member).job() != own.job()) {
                throw new UnavailableException(rank + " is in another MPI job; start all ranks with one mpirun");
            }
            if (!processes.add(all.get(member).process())) {
                throw new UnavailableException(rank + " shares its process with another; MPI needs a process for each");
            }
        }
        return all;
    }

    private byte[] encode() {
        return new MessageEncoder()
                .add(VERSION)
                .add(job)
                .add(process)
                .add(dataTag)
                .add(chunkBytes)
                .toBytes();
    }

    private static MemberAddress decode(byte[] bytes) {
        ByteBuffer fields = ByteBuffer.wrap(bytes);
        long version = fields.getLong();
        if (version != VERSION) {
            throw new UnavailableException("a peer's mpi backend has version " + version + " and this one " + VERSION
                    + "; run the same release of Muster on all ranks");
        }
        return new MemberAddress(
                fields.getLong(),
                MessageEncoder.readInt(fields),
                MessageEncoder.readInt(fields),
                MessageEncoder.readInt(fields));
    }
}

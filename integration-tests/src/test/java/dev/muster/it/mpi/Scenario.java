package dev.muster.it.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.Communicator;
import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import dev.muster.provider.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** Programs for three processes under mpirun. A process that gets to its end says so. */
enum Scenario {
    /** The life of a process whose MPI Muster starts and ends. */
    ORDINARY {
        @Override
        void run() throws Exception {
            Map<Integer, Long> handlers = Natives.signalHandlers();
            try (Rank rank = Muster.join()) {
                assertThat(Natives.signalHandlers()).isEqualTo(handlers);
                sum(rank.world(), "cpu");
                try (Rank other = Muster.join(onMpi().worldName("other").build())) {
                    sum(other.world(), "mpi");
                    sum(rank.world(), "cpu");
                }
            }
            for (int again = 0; again < 3; again++) {
                try (Rank rank = Muster.join(onMpi().build())) {
                    abandonASend(rank.group("abandoned", List.of(0, 1, 2)));
                    differ(rank.group("differing", List.of(0, 1, 2)));
                    abort(rank.group("aborted", List.of(0, 1, 2)));
                    endMessagesByClosing(rank.group("messages", List.of(0, 1, 2)));
                    sum(rank.world(), "mpi");
                }
            }
            outliveRankZero();
        }
    },

    /** The engine starts MPI, and ends it while other processes still need the store. */
    ENGINE_OWNS_MPI {
        @Override
        void run() throws Exception {
            Natives.startMpi(Natives.THREAD_MULTIPLE);
            outliveRankZero();
            Natives.finalizeMpi();
            assertThatExceptionOfType(CommunicationException.class)
                    .isThrownBy(Muster::join)
                    .withMessageContaining("MPI has been finalised");
        }
    },

    ENGINE_FORBIDS_THREADS {
        @Override
        void run() {
            Natives.startMpi(Natives.THREAD_SINGLE);
            assertThatExceptionOfType(UnavailableException.class)
                    .isThrownBy(Muster::join)
                    .withMessageContaining("the program has to start it with MPI_THREAD_MULTIPLE");
            Natives.finalizeMpi();
        }
    },

    /** The last process comes only when the others have given up, and they then try again. */
    LATE_PROCESS {
        @Override
        void run() throws Exception {
            int process = process();
            if (process == 2) {
                awaitFile("gave-up-0");
                awaitFile("gave-up-1");
            } else {
                JoinOptions hasty = onMpi().timeout(Duration.ofMillis(200)).build();
                assertThat(fails(Reason.TIMEOUT, () -> Muster.join(hasty)))
                        .hasMessageContaining("waits for all 3 processes");
                Files.createFile(Path.of("gave-up-" + process));
            }
            try (Rank rank = Muster.join(onMpi().build())) {
                sum(rank.world(), "mpi");
            }
        }
    },

    /** Ranks that meet elsewhere leave MPI alone until all of them form a group on it. */
    MEETING_ELSEWHERE {
        @Override
        void run() {
            try (Rank rank = Muster.join(onMpi().rendezvous(Path.of("meeting")).build())) {
                if (rank.worldRank() > 0) {
                    assertThatExceptionOfType(UnavailableException.class)
                            .isThrownBy(() -> rank.group("early", List.of(1, 2)))
                            .withMessageContaining("MPI starts on all its 3 processes together");
                }
                sum(rank.world(), "mpi");
                if (rank.worldRank() > 0) {
                    sum(rank.group("late", List.of(1, 2)), "mpi");
                }
            }
        }
    },

    /** One process never ends by itself. */
    HANGING_PROCESS {
        @Override
        void run() throws InterruptedException {
            Muster.join().close();
            if (process() == 1) {
                new CountDownLatch(1).await();
            }
        }
    };

    static final int PROCESSES = 3;
    static final String FINISHED = "finished";

    abstract void run() throws Exception;

    public static void main(String[] arguments) throws Exception {
        valueOf(arguments[0]).run();
        System.out.print(FINISHED + "\n");
    }

    private static JoinOptions.Builder onMpi() {
        return JoinOptions.builder().backend("mpi").timeout(Duration.ofMinutes(1));
    }

    private static int process() {
        return Integer.parseInt(System.getenv().getOrDefault("PMI_RANK", System.getenv("OMPI_COMM_WORLD_RANK")));
    }

    private static void sum(Communicator group, String backend) {
        int[] value = {group.members().get(group.rank()) + 1};
        group.allReduce(Buffer.wrap(value), Buffer.wrap(value), ReduceOp.SUM);
        assertThat(value)
                .containsExactly(
                        group.members().stream().mapToInt(member -> member + 1).sum());
        assertThat(group.backend()).isEqualTo(backend);
    }

    /** MPI is left with sends that are too large to complete unreceived, and has to be rid of them by the end. */
    private static void abandonASend(Communicator group) {
        try (group) {
            if (group.rank() == 0) {
                Buffer large = Buffer.wrap(new long[1 << 20]);
                assertThat(fails(Reason.PEER_CLOSED, () -> group.send(large, 1)).ranks())
                        .containsExactly(1);
            } else if (group.rank() == 2) {
                assertThat(fails(Reason.PEER_CLOSED, () -> group.receive(Buffer.wrap(new long[1 << 20]), 1))
                                .ranks())
                        .containsExactly(1);
            }
        }
    }

    /** Even without the checking mode, a receive does not take a message of another size. */
    private static void differ(Communicator group) {
        try (group) {
            int[] values = {group.rank(), group.rank(), group.rank()};
            if (group.rank() == 0) {
                group.send(Buffer.wrap(values), 1);
            } else if (group.rank() == 1) {
                assertThat(fails(Reason.MISMATCH, () -> group.receive(Buffer.wrap(values), 0, 2, 0)))
                        .hasMessageContaining("rank 0 sent 3 " + DataType.INT32 + " where rank 1 expected 2");
                assertThat(values).containsOnly(1);
            }
        }
    }

    /** The peers of a member that aborts hear why, long before their deadline. */
    private static void abort(Communicator group) {
        try (group) {
            if (group.rank() == 1) {
                group.abort();
            } else {
                assertThat(fails(Reason.ABORTED, group::barrier).ranks()).containsExactly(1);
            }
        }
    }

    private static void endMessagesByClosing(Communicator group) {
        byte[] message = {1, 2, 3};
        try (group) {
            if (group.rank() == 0) {
                group.broadcastMessage(message);
            } else {
                assertThat(group.receiveMessage(0).orElseThrow()).isEqualTo(message);
                assertThat(group.receiveMessage(0)).isEmpty();
            }
        }
    }

    /** The store is in the process of rank 0, which closes and goes on to end before the others form their group. */
    private static void outliveRankZero() throws IOException, InterruptedException {
        try (Rank rank = Muster.join(onMpi().build())) {
            sum(rank.world(), "mpi");
            if (rank.worldRank() > 0) {
                awaitFile("rank-0-closed");
                fails(Reason.PEER_CLOSED, () -> rank.group("with rank 0", List.of(0, rank.worldRank())));
                sum(rank.group("without rank 0", List.of(2, 1)), "mpi");
                return;
            }
        }
        Files.createFile(Path.of("rank-0-closed"));
    }

    private static CommunicationException fails(Reason reason, Runnable action) {
        return assertThatExceptionOfType(CommunicationException.class)
                .isThrownBy(action::run)
                .satisfies(e -> assertThat(e.reason()).as("the reason of %s", e).isEqualTo(reason))
                .actual();
    }

    private static void awaitFile(String name) throws InterruptedException {
        while (!Files.exists(Path.of(name))) {
            Thread.sleep(10);
        }
    }
}

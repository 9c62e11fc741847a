package dev.muster.it.hosts;

import dev.muster.it.mpi.Job;
import dev.muster.it.mpi.Mpirun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The ways to start a program with two ranks on each of the {@link TestHosts}. */
enum HostLauncher {
    OPENMPI("mpi") {
        @Override
        List<Job> on(TestHosts hosts, List<String> program) throws IOException {
            Map<String, String> variables = Map.of(
                    "OMPI_MCA_plm_rsh_agent",
                    hosts.remoteShell().toString(),
                    "PRTE_MCA_plm_ssh_agent",
                    hosts.remoteShell().toString(),
                    "OMPI_MCA_pml",
                    "ob1",
                    "OMPI_MCA_btl",
                    "self,tcp",
                    "OMPI_MCA_btl_tcp_if_include",
                    TestHosts.SUBNET);
            List<String> launcher = new ArrayList<>(Mpirun.OPENMPI.command());
            launcher.addAll(List.of("--host", "host0:2,host1:2", "-n", "4"));
            return List.of(hosts.startOnLoginNode(variables, launcher, program));
        }
    },

    MPICH("mpi") {
        @Override
        List<Job> on(TestHosts hosts, List<String> program) throws IOException {
            List<String> launcher = new ArrayList<>(Mpirun.MPICH.command());
            launcher.addAll(List.of(
                    "-launcher", "rsh", "-launcher-exec", hosts.remoteShell().toString()));
            launcher.addAll(List.of("-hosts", "host0:2,host1:2", "-n", "4"));
            // UCX tells hosts apart by their kernel, and would find a way through memory.
            return List.of(hosts.startOnLoginNode(Map.of("UCX_TLS", "tcp,self"), launcher, program));
        }
    },

    /** No launcher: each process gets the four variables, as in a Kubernetes job. */
    VARIABLES("tcp") {
        @Override
        List<Job> on(TestHosts hosts, List<String> program) throws IOException {
            List<Job> ranks = new ArrayList<>();
            for (int rank = 0; rank < RANKS; rank++) {
                Map<String, String> variables = Map.of(
                        "RANK", String.valueOf(rank),
                        "WORLD_SIZE", String.valueOf(RANKS),
                        "MASTER_ADDR", TestHosts.NAMES.getFirst(),
                        "MASTER_PORT", "29500");
                ranks.add(hosts.startOn(TestHosts.NAMES.get(rank / 2), variables, program));
            }
            return ranks;
        }
    };

    static final int RANKS = 4;

    /** What groups that span the hosts should choose. */
    final String backend;

    HostLauncher(String backend) {
        this.backend = backend;
    }

    /** Starts the ranks. The first job has rank 0's output; all end with the hosts. */
    abstract List<Job> on(TestHosts hosts, List<String> program) throws IOException;
}

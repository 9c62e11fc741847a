package dev.muster.it.mpi;

import dev.muster.it.hosts.Namespaces;
import dev.muster.it.machine.Machine;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * The launchers that {@code scripts/tools} installs. A system property such as {@code muster.mpirun.mpich} names another.
 * Neither the launcher's directory nor its library is on any path, so Muster has to find the library by itself.
 */
@SuppressWarnings("ImmutableEnumChecker") // List.of and Map.of are.
public enum Mpirun {
    OPENMPI(
            List.of("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
            Map.of("OMPI_MCA_pml", "ob1", "OMPI_MCA_btl", "self,tcp", "OMPI_MCA_btl_tcp_if_include", "lo")),
    MPICH(List.of(), Map.of("MPIR_CVAR_NOLOCAL", "1", "UCX_TLS", "tcp,self"));

    private final List<String> options;
    private final Map<String, String> overTcp;

    Mpirun(List<String> options, Map<String, String> overTcp) {
        this.options = options;
        this.overTcp = overTcp;
    }

    /** Returns the launcher with the options that every test needs, or skips the test. */
    public List<String> command() {
        String name = name().toLowerCase(Locale.ROOT);
        String given = System.getProperty("muster.mpirun." + name);
        List<String> command = new ArrayList<>(List.of(given != null ? given : Machine.tool(name) + "/bin/mpirun"));
        command.addAll(options);
        return command;
    }

    /** Returns the words that start processes on this host, with no network but the loopback. */
    List<String> local(int processes) {
        List<String> launcher = command();
        List<String> command = new ArrayList<>(Namespaces.loopbackOnly());
        command.addAll(launcher);
        command.addAll(List.of("-n", String.valueOf(processes)));
        return command;
    }

    /** Returns the variables that keep the processes of one host from using shared memory. */
    Map<String, String> overTcp() {
        return overTcp;
    }
}

package dev.muster.panama.internal.mpi;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.provider.Availability;
import dev.muster.provider.Settings;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MpiLauncherTest {
    @ParameterizedTest
    @CsvSource({
        "OMPI_COMM_WORLD_SIZE=4, OPEN_MPI",
        "OMPI_COMM_WORLD_SIZE=4 MASTER_ADDR=node0 SLURM_STEP_NUM_TASKS=2 PMI_SIZE=2, OPEN_MPI",
        "PMI_SIZE=4 MPI_LOCALRANKID=0 MASTER_ADDR=node0 SLURM_STEP_NUM_TASKS=2, MPICH",
        "PMI_SIZE=4 SLURM_STEP_NUM_TASKS=4, MPICH",
        "OMPI_COMM_WORLD_SIZE=4 WORLD_SIZE=4, OPEN_MPI",
        "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=4, OPEN_MPI"
    })
    void tellsTheFamilyFromTheVariables(String variables, MpiAbi family) {
        assertThat(MpiLauncher.of(settings(variables))).isEqualTo(new MpiLauncher(family, 4));
    }

    /** Only the last case gets as far as looking for the library. */
    @ParameterizedTest
    @CsvSource({
        "RANK=0 WORLD_SIZE=4, no MPI launcher started this process",
        "SLURM_STEP_NUM_TASKS=4, no MPI launcher started this process",
        "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=4 MASTER_ADDR=node0, no MPI launcher started this process",
        "OMPI_COMM_WORLD_SIZE=2 WORLD_SIZE=8, WORLD_SIZE is set",
        "OMPI_COMM_WORLD_SIZE=2 WORLD_SIZE=2 RANK=1, WORLD_SIZE is set",
        "PMI_SIZE=many, PMI_SIZE is 'many'",
        "PMI_SIZE=4, there is no libmpi.so.12 or libmpich.so.12 at missing"
    })
    void saysWhyMpiIsNotUsed(String variables, String reason) {
        Availability availability = new MpiProvider().probe(settings(variables + " MUSTER_MPI_LIBRARY=missing"));
        assertThat(availability.isAvailable()).isFalse();
        assertThat(availability.detail()).startsWith(reason);
    }

    private static Settings settings(String variables) {
        return Settings.of(Stream.of(variables.split(" "))
                .map(variable -> variable.split("=", 2))
                .collect(toMap(pair -> pair[0], pair -> pair[1])));
    }
}

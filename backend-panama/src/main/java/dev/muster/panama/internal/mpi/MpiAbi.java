package dev.muster.panama.internal.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.panama.internal.library.Library;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * What {@code mpi.h} defines differently in the two families of MPI. A handle is the address of an exported symbol in
 * Open MPI and an {@code int} in MPICH; here it is a {@code long} in both.
 */
enum MpiAbi {
    OPEN_MPI("Open MPI", JAVA_LONG, -1, 0, 24, 0),
    MPICH("MPICH", JAVA_INT, -2, 0x64400001, 20, 8);

    private final String title;

    @SuppressWarnings("ImmutableEnumChecker") // Layouts are immutable.
    final ValueLayout handle;

    final int anySource;
    final int tagBoundKey;
    final int statusBytes;
    final int sourceInStatus;
    final int errorInStatus;

    /** The predefined handles that are in use. */
    enum Predefined {
        COMM_WORLD("ompi_mpi_comm_world", 0x44000000),
        COMM_SELF("ompi_mpi_comm_self", 0x44000001),
        BYTE("ompi_mpi_byte", 0x4c00010d),
        REQUEST_NULL("ompi_request_null", 0x2c000000),
        ERRORS_RETURN("ompi_mpi_errors_return", 0x54000001),
        COMM_NULL_COPY_FN("OMPI_C_MPI_COMM_NULL_COPY_FN", 0);

        private final String inOpenMpi;
        private final int inMpich;

        Predefined(String inOpenMpi, int inMpich) {
            this.inOpenMpi = inOpenMpi;
            this.inMpich = inMpich;
        }
    }

    MpiAbi(String title, ValueLayout handle, int anySource, int tagBoundKey, int statusBytes, int sourceInStatus) {
        this.title = title;
        this.handle = handle;
        this.anySource = anySource;
        this.tagBoundKey = tagBoundKey;
        this.statusBytes = statusBytes;
        this.sourceInStatus = sourceInStatus;
        errorInStatus = sourceInStatus + 2 * Integer.BYTES;
    }

    static MpiAbi of(Library library) {
        return library.symbols().find(Predefined.COMM_WORLD.inOpenMpi).isPresent() ? OPEN_MPI : MPICH;
    }

    long valueOf(Predefined name, Library library) {
        return this == OPEN_MPI ? library.require(name.inOpenMpi).address() : name.inMpich;
    }

    long read(MemorySegment handles, int index) {
        return this == OPEN_MPI ? handles.getAtIndex(JAVA_LONG, index) : handles.getAtIndex(JAVA_INT, index);
    }

    void write(MemorySegment handles, int index, long value) {
        if (this == OPEN_MPI) {
            handles.setAtIndex(JAVA_LONG, index, value);
        } else {
            handles.setAtIndex(JAVA_INT, index, (int) value);
        }
    }

    @Override
    public String toString() {
        return title;
    }
}

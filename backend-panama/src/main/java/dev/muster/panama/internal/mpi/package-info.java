/**
 * The {@code mpi} backend and rendezvous, on Open MPI or MPICH.
 *
 * <p>Once MPI has started, only its non-blocking sends and receives are used, on one private communicator and on memory
 * that Muster owns. Forming an MPI communicator blocks without a deadline and a collective cannot be cancelled, so a
 * group is a pair of tags on each member instead.
 */
@NullMarked
package dev.muster.panama.internal.mpi;

import org.jspecify.annotations.NullMarked;

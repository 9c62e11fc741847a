/** The rendezvous at {@code MASTER_ADDR}: a client of PyTorch's TCPStore, and a server for jobs that have none. */
@NullMarked
package dev.muster.internal.rendezvous.store;

import org.jspecify.annotations.NullMarked;

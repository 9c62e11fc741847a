package dev.muster;

import dev.muster.collective.Operation;

/**
 * Is told of each call that a rank completes, on the thread that ran it. It should be quick, and must neither throw nor
 * use the communicator, which is still busy with the call. Calls on different groups may be reported at once.
 */
@FunctionalInterface
public interface CallListener {
    /**
     * Reports a call. One that is enqueued on device memory is reported as soon as it has been launched.
     *
     * @param group the name of the communicator
     * @param bytes the larger of what this member gave and what it got, which is the size that nccl-tests reports
     * @param nanos how long the call took, waiting for peers included
     */
    void completed(String group, Operation operation, long bytes, long nanos);
}

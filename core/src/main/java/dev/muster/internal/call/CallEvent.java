package dev.muster.internal.call;

import dev.muster.collective.Batch;
import dev.muster.collective.CommunicationException;
import dev.muster.internal.backend.CallSignature;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** One call in a flight recording. Only {@link CallRecorder} names this class, so that it is loaded only to record. */
@Name("dev.muster.Call")
@Label("Muster Call")
@Category("Muster")
@Description("A call from its start in the backend to its end; one enqueued on a device ends when it is launched")
@StackTrace(false)
final class CallEvent extends Event implements CallRecorder.Span {
    /** Asks whether the event is wanted without making one. */
    static final CallEvent PROBE = new CallEvent();

    @Label("Group")
    String group = "";

    @Label("Group Id")
    @Description("The same on all members of a group, and on no other group of the job")
    String groupId = "";

    @Label("Label")
    @Description("What the engine has said of the call, such as its layer")
    String label = "";

    @Label("Algorithm")
    String algorithm = "";

    @Label("Peer")
    @Description("The world rank with which a batch deals first, or -1 in a collective call")
    int peer;

    @Label("World Rank")
    int rank;

    @Label("Backend")
    String backend = "";

    @Label("Sequence")
    @Description("The collective calls before this one on the communicator, which is the same on every member")
    long sequence;

    @Label("Operation")
    String operation = "";

    @Label("Call")
    @Description("The operation with its count, type, reduction and root or peer")
    String call = "";

    @Label("Size")
    @Description("The larger of what this member gave and what it got")
    @DataAmount
    long bytes;

    @Label("Failure")
    @Description("Why the call failed, if it did")
    @Nullable
    String failure;

    static CallRecorder.Span start() {
        CallEvent event = new CallEvent();
        event.begin();
        return event;
    }

    @Override
    public void finish(GroupInfo where, CallRecord record, @Nullable CommunicationException thrown) {
        end();
        if (shouldCommit()) {
            group = where.name();
            groupId = where.id();
            label = record.label();
            algorithm = record.algorithm();
            Batch transfers = record.arguments().transfers().remote();
            peer = transfers.size() == 0
                    ? -1
                    : where.members().get(transfers.get(0).peer());
            rank = where.worldRank();
            backend = where.backend();
            sequence = record.sequence();
            operation = record.operation().toString();
            call = new CallSignature(
                            record.arguments().logHeader(), record.arguments().logCount())
                    .toString();
            bytes = record.arguments().bytes();
            failure = thrown == null ? null : thrown.reason() + ": " + thrown.getMessage();
            commit();
        }
    }
}

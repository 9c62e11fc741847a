package dev.muster.internal.call;

import dev.muster.collective.Batch;
import dev.muster.collective.Batch.Transfer;
import dev.muster.collective.Call;
import dev.muster.collective.Collective;
import dev.muster.collective.CommunicationException;
import dev.muster.collective.CommunicationException.Reason;
import dev.muster.collective.Operation;
import dev.muster.internal.backend.CallSignature;
import dev.muster.internal.call.CallDescriptions.Description;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Compares a member's calls with its peers' by trading {@link CallDescriptions} on host memory, and throws if they differ. */
final class CallComparison {
    private static final String SEND = "send(";

    private final List<Integer> members;
    private final int self;
    private final Collective transport;
    private final CallDescriptions descriptions = new CallDescriptions();
    private final Batch batch = new Batch();

    CallComparison(GroupInfo group, Collective transport) {
        members = group.members();
        self = group.rank();
        this.transport = transport;
    }

    /**
     * Compares a collective call with those of all peers. Every member has the same descriptions, and so decides alike.
     */
    void compare(Call call) {
        String own = describe(call);
        boolean byPairs = call.isUneven() && call.operation() == Operation.ALL_TO_ALL;
        SortedMap<Integer, Description> calls = exchangeDescriptions(
                call, peer -> new Description(own, byPairs ? call.sourceBlocks().count(peer) : 0));
        checkSame(calls);
        if (byPairs) {
            comparePairs(call, calls);
        }
    }

    /** Only its receiver sees that a block has the wrong size, so a second round tells the others. */
    private void comparePairs(Call call, SortedMap<Integer, Description> sent) {
        Call.Blocks expected = call.destinationBlocks();
        Description wrongCount = sent.entrySet().stream()
                .filter(block -> block.getValue().number() != expected.count(block.getKey()))
                .map(block -> new Description(
                        "in all-to-all, %s sends %s %s to %s, which expects %s"
                                .formatted(
                                        rank(block.getKey()),
                                        block.getValue().number(),
                                        call.type(),
                                        rank(self),
                                        expected.count(block.getKey())),
                        block.getKey()))
                .findFirst()
                .orElse(new Description("", 0));
        exchangeDescriptions(call, _ -> wrongCount).forEach((receiver, description) -> {
            if (!description.text().isEmpty()) {
                throw mismatch(List.of((int) description.number(), receiver), description.text());
            }
        });
    }

    /** Sends each peer a description and returns theirs, with the one that this member would send itself. */
    private SortedMap<Integer, Description> exchangeDescriptions(Call call, IntFunction<Description> descriptionFor) {
        batch.clear();
        descriptions.reset(2 * members.size());
        Map<Integer, Integer> slots = new LinkedHashMap<>();
        for (int peer = 0; peer < members.size(); peer++) {
            if (peer != self) {
                descriptions.send(descriptionFor.apply(peer), peer, batch);
                slots.put(peer, descriptions.receive(peer, batch));
            }
        }
        // A peer that only sends takes no description, so the batch would not end.
        run(
                call,
                () -> slots.forEach((peer, slot) -> descriptions
                        .read(slot)
                        .filter(description -> description.text().startsWith(SEND))
                        .ifPresent(description -> {
                            throw differs(peer, description.text(), describe(call));
                        })));
        SortedMap<Integer, Description> traded = new TreeMap<>(Map.of(self, descriptionFor.apply(self)));
        slots.forEach((peer, slot) -> traded.put(peer, descriptions.read(slot).orElseThrow()));
        return traded;
    }

    private void checkSame(SortedMap<Integer, Description> calls) {
        List<String> texts = calls.values().stream().map(Description::text).toList();
        if (texts.stream().distinct().count() > 1) {
            throw CallSignature.mismatch(members, texts);
        }
    }

    /**
     * Compares each receive with the send that it meets. The descriptions mirror the transfers one for one, so they
     * wait for each other only where the transfers do.
     *
     * @param withData whether the transport moves the data too, each transfer behind its description
     */
    void compare(Call call, Batch transfers, boolean withData) {
        batch.clear();
        descriptions.reset(transfers.size());
        List<Runnable> checks = new ArrayList<>();
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            int peer = transfer.peer();
            String data = transfer.count() + " " + transfer.buffer().type() + ")";
            if (transfer.isSend()) {
                descriptions.send(new Description(SEND + data, 0), peer, batch);
            } else {
                int slot = descriptions.receive(peer, batch);
                checks.add(() -> descriptions
                        .read(slot)
                        .filter(description -> !description.text().equals(SEND + data))
                        .ifPresent(description -> {
                            throw differs(peer, description.text(), "receive(" + data);
                        }));
            }
            if (withData) {
                batch.add(transfer);
            }
        }
        run(call, () -> checks.forEach(Runnable::run));
    }

    /** Runs the batch, and checks what has arrived: while it waits, and at its end, be that a failure. */
    private void run(Call call, Runnable checkArrivals) {
        CallRecord record = (CallRecord) call;
        record.setWatch(checkArrivals);
        try {
            transport.exchange(call, batch);
        } catch (RuntimeException e) {
            checkArrivals.run();
            throw e;
        } finally {
            record.setWatch(null);
            batch.clear();
        }
        checkArrivals.run();
    }

    private String describe(Call call) {
        String signature = CallSignature.of(call, members.size()).toString();
        if (!call.isUneven() || call.operation() == Operation.ALL_TO_ALL) {
            return signature;
        }
        List<Long> counts = IntStream.range(0, members.size())
                .mapToObj(CallSignature.sharedBlocks(call)::count)
                .toList();
        return signature + " with counts " + CallDescriptions.abridge(counts.toString());
    }

    private CommunicationException differs(int peer, String theirs, String own) {
        return mismatch(List.of(peer, self), called(peer, theirs) + ", but " + called(self, own));
    }

    private CommunicationException mismatch(List<Integer> blamed, String message) {
        return new CommunicationException(
                Reason.MISMATCH, blamed.stream().map(members::get).toList(), message);
    }

    private String called(int member, String call) {
        return rank(member) + " called " + call;
    }

    private String rank(int member) {
        return "rank " + members.get(member);
    }
}

package dev.muster.context;

import dev.muster.Communicator;
import dev.muster.context.Sharding.Span;
import dev.muster.internal.memory.ByteOrderCheck;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.Device;
import dev.muster.memory.MemoryKind;
import dev.muster.scan.Direction;
import dev.muster.scan.ScanKernel;
import dev.muster.scan.StateShape;
import dev.muster.scan.Steps;
import java.util.ArrayList;
import java.util.List;

/**
 * The scan on the host, in three phases: summarise this member's spans, all-gather the summaries, then compose them
 * into starting states and finish the spans.
 *
 * <pre>
 * one span's summary:  | transition 0 | offset 0 | transition 1 | offset 1 | ...     a pair for each recurrence
 * </pre>
 *
 * <p>Two kinds of span skip work. One that opens its sequence knows its starting state, so it is scanned at once and
 * its last state is sent as the offset; its transition is never read. One that closes its sequence has no summary
 * unless a final state is wanted.
 */
final class DistributedScan implements AutoCloseable {
    private final ScanKernel kernel;
    private final boolean fused;
    private final int self;
    private final Device host;
    private final ShardGatherer gatherer;
    private final ContextScratch ownSummaries;
    private final ContextScratch allSummaries;
    private final ContextScratch storedProducts;
    private final ContextScratch workingStates;
    private final ByteOrderCheck byteOrder = new ByteOrderCheck();

    DistributedScan(ScanKernel kernel, boolean fused, int self, Device host, ShardGatherer gatherer) {
        this.kernel = kernel;
        this.fused = fused;
        this.self = self;
        this.host = host;
        this.gatherer = gatherer;
        ownSummaries = new ContextScratch(host, false);
        allSummaries = new ContextScratch(host, false);
        storedProducts = new ContextScratch(host, false);
        workingStates = new ContextScratch(host, false);
    }

    String description() {
        return kernel.description();
    }

    void scan(Communicator group, Sharding sharding, Direction direction, List<Recurrence> recurrences) {
        check(sharding, recurrences).runOn(group, () -> new ScanCall(sharding, direction, recurrences).run());
    }

    private BufferChecks check(Sharding sharding, List<Recurrence> recurrences) {
        BufferChecks checks = new BufferChecks(MemoryKind.HOST, DataType.FP32);
        long steps = sharding.length(self);
        for (Recurrence recurrence : recurrences) {
            long state = recurrence.shape.stateCount();
            checks.reads("the transitions", recurrence.transitions, steps * recurrence.shape.transitionCount())
                    .reads("the offsets", recurrence.offsets, steps * state)
                    .writes("the states", recurrence.states, steps * state);
            Buffer initial = recurrence.initialState;
            Buffer last = recurrence.finalState;
            if (last != null) {
                checks.writes("the final state of each sequence", last, sharding.sequenceCount() * state);
            }
            if (initial != null && !(last != null && isSame(initial, last))) {
                checks.reads("the initial state of each sequence", initial, sharding.sequenceCount() * state);
            }
        }
        checks.checkOperands(byteOrder);
        return checks;
    }

    private static boolean isSame(Buffer a, Buffer b) {
        return a.type() == b.type() && a.count() == b.count() && a.coincides(0, b, 0);
    }

    @Override
    public void close() {
        kernel.close();
        ownSummaries.close();
        allSummaries.close();
        storedProducts.close();
        workingStates.close();
    }

    /** A recurrence, and where its parts of a summary and of the stored products start. */
    private record RecurrenceScan(Recurrence recurrence, Steps steps, long summaryOffset, long productOffset) {
        StateShape shape() {
            return recurrence.shape;
        }

        Steps steps(Span span) {
            return steps.slice(span.steps().shardOffset(), span.steps().length());
        }
    }

    /** One call of the scan, with its scratch memory. */
    private final class ScanCall {
        private final Sharding sharding;
        private final boolean forward;
        private final boolean wantsFinalState;
        private final List<RecurrenceScan> scans = new ArrayList<>();
        private final Sharding summaries;
        private final StepLayout summary;
        private final Buffer own;
        private final Buffer all;
        private final Buffer products;

        ScanCall(Sharding sharding, Direction direction, List<Recurrence> recurrences) {
            this.sharding = sharding;
            forward = direction == Direction.FORWARD;
            wantsFinalState = recurrences.stream().anyMatch(recurrence -> recurrence.finalState != null);
            long stepsWithProducts = 0;
            for (Span span : sharding.spans()) {
                stepsWithProducts +=
                        isOwn(span) && storesProducts(span) ? span.steps().length() : 0;
            }
            long summaryCount = 0;
            long productCount = 0;
            for (Recurrence r : recurrences) {
                Steps steps = Steps.of(r.shape, direction, r.transitions, r.offsets, r.states);
                scans.add(new RecurrenceScan(r, steps, summaryCount, productCount));
                summaryCount += r.shape.transitionCount() + r.shape.stateCount();
                productCount += stepsWithProducts * r.shape.transitionCount();
            }
            summaries = sharding.ofSpans(this::hasSummary);
            summary = StepLayout.rows(summaryCount);
            own = ownSummaries.take(DataType.FP32, summary.count(summaries.length(self)));
            all = allSummaries.take(DataType.FP32, summary.count(summaries.length()));
            products = storedProducts.take(DataType.FP32, productCount);
        }

        void run() {
            scans.forEach(this::summarise);
            if (summaries.length() > 0) {
                gatherer.gather(summaries, summary, own, all);
            }
            scans.forEach(this::finish);
        }

        private void summarise(RecurrenceScan scan) {
            long count = summaries.length(self);
            long summarised = 0;
            long multiplied = 0;
            for (Span span : inScanOrder()) {
                if (!isOwn(span) || !hasSummary(span)) {
                    continue;
                }
                long index = inSequenceOrder(summarised++, count);
                Buffer offset = offsetOf(scan, own, index);
                Steps steps = scan.steps(span);
                if (opens(span)) {
                    loadInitialState(scan, span.sequence(), offset);
                    kernel.scan(steps, offset);
                } else if (fused) {
                    kernel.reduce(steps, transitionOf(scan, own, index), offset);
                } else {
                    Buffer stored = productsOf(scan, multiplied, span);
                    multiplied += steps.count();
                    offset.segment().fill((byte) 0);
                    kernel.scan(steps, offset);
                    kernel.multiply(steps, stored);
                    copyLastProducts(steps, stored, transitionOf(scan, own, index));
                }
            }
        }

        private void copyLastProducts(Steps steps, Buffer stored, Buffer transition) {
            int heads = steps.shape().heads();
            StepLayout layout = new StepLayout(heads, steps.shape().transitionCount() / heads);
            new SequenceView(stored, 0, steps.count(), layout)
                    .copy(steps.count() - 1, new SequenceView(transition, 0, 1, layout), 0, 1, host);
        }

        /** Carries one state through each sequence's summaries, and finishes this member's spans on the way. */
        private void finish(RecurrenceScan scan) {
            long count = scan.shape().stateCount();
            Buffer both = workingStates.take(DataType.FP32, 2 * count);
            Buffer state = both.slice(0, count);
            Buffer spare = both.slice(count, count);
            copyEmptySequences(scan, state);
            long composed = 0;
            long multiplied = 0;
            for (Span span : inScanOrder()) {
                if (opens(span)) {
                    loadInitialState(scan, span.sequence(), state);
                }
                if (isOwn(span) && storesProducts(span)) {
                    kernel.correct(scan.steps(span), productsOf(scan, multiplied, span), state);
                    multiplied += span.steps().length();
                } else if (isOwn(span) && !(opens(span) && hasSummary(span))) {
                    host.copy(state, spare);
                    kernel.scan(scan.steps(span), spare);
                }
                if (hasSummary(span)) {
                    compose(scan, span, inSequenceOrder(composed++, summaries.length()), state, spare);
                }
                if (closes(span)) {
                    storeFinalState(scan, span.sequence(), state);
                }
            }
        }

        /** Advances the state over a whole span. A summary has the form of one step, so the kernel applies it. */
        private void compose(RecurrenceScan scan, Span span, long index, Buffer state, Buffer spare) {
            Buffer offset = offsetOf(scan, all, index);
            if (opens(span)) {
                host.copy(offset, state);
            } else {
                Buffer transition = transitionOf(scan, all, index);
                kernel.scan(Steps.of(scan.shape(), Direction.FORWARD, transition, offset, spare), state);
            }
        }

        /** Gives each empty sequence its initial state as its final one, since it has no span to scan. */
        private void copyEmptySequences(RecurrenceScan scan, Buffer state) {
            for (int sequence = 0; sequence < sharding.sequenceCount(); sequence++) {
                if (sharding.sequenceStart(sequence) == sharding.sequenceStart(sequence + 1)) {
                    loadInitialState(scan, sequence, state);
                    storeFinalState(scan, sequence, state);
                }
            }
        }

        private void loadInitialState(RecurrenceScan scan, int sequence, Buffer state) {
            Buffer initial = scan.recurrence().initialState;
            if (initial == null) {
                state.segment().fill((byte) 0);
            } else {
                host.copy(initial, sequence * state.count(), state, 0, state.count());
            }
        }

        private void storeFinalState(RecurrenceScan scan, int sequence, Buffer state) {
            Buffer last = scan.recurrence().finalState;
            if (last != null) {
                host.copy(state, 0, last, sequence * state.count(), state.count());
            }
        }

        private Buffer transitionOf(RecurrenceScan scan, Buffer buffer, long index) {
            return buffer.slice(
                    summary.count(index) + scan.summaryOffset(), scan.shape().transitionCount());
        }

        private Buffer offsetOf(RecurrenceScan scan, Buffer buffer, long index) {
            long start =
                    summary.count(index) + scan.summaryOffset() + scan.shape().transitionCount();
            return buffer.slice(start, scan.shape().stateCount());
        }

        private Buffer productsOf(RecurrenceScan scan, long stepsBefore, Span span) {
            long each = scan.shape().transitionCount();
            return products.slice(
                    scan.productOffset() + stepsBefore * each, span.steps().length() * each);
        }

        private List<Span> inScanOrder() {
            return forward ? sharding.spans() : sharding.spans().reversed();
        }

        private long inSequenceOrder(long turn, long count) {
            return forward ? turn : count - 1 - turn;
        }

        private boolean isOwn(Span span) {
            return span.steps().member() == self;
        }

        private boolean hasSummary(Span span) {
            return wantsFinalState || !closes(span);
        }

        private boolean storesProducts(Span span) {
            return !fused && hasSummary(span) && !opens(span);
        }

        private boolean opens(Span span) {
            return touchesEdge(span, forward);
        }

        private boolean closes(Span span) {
            return touchesEdge(span, !forward);
        }

        private boolean touchesEdge(Span span, boolean lower) {
            return lower
                    ? span.steps().start() == sharding.sequenceStart(span.sequence())
                    : span.steps().end() == sharding.sequenceStart(span.sequence() + 1);
        }
    }
}

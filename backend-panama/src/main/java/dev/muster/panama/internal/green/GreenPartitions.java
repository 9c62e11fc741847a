package dev.muster.panama.internal.green;

import dev.muster.cuda.internal.GpuPolling;
import dev.muster.memory.Device;
import dev.muster.memory.DeviceStream;
import dev.muster.panama.internal.driver.PanamaContext;
import dev.muster.partition.DivisionStreams;
import dev.muster.partition.PartitionedStreams;
import dev.muster.provider.UnavailableException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Pairs of green contexts on one GPU. Separate splits may overlap, so both of a pair come from the same one. */
final class GreenPartitions implements PartitionedStreams {
    private final PanamaContext primary;
    private final Device device;
    private final List<GreenContext> contexts = new ArrayList<>();
    private final List<DeviceStream> streams = new ArrayList<>();

    /** Takes over a reference on the primary context. */
    GreenPartitions(PanamaContext primary, Device device) {
        this.primary = primary;
        this.device = device;
    }

    @Override
    public int smCount() {
        return SmResource.ofDevice(primary).count();
    }

    @Override
    public DivisionStreams split(int prefillSms, int decodeSms) {
        SmResource all = SmResource.ofDevice(primary);
        SmResource.Split whole = splitOffPrefill(all, prefillSms);
        // SMs that are to stay idle go first, by confining a context to what both sides need and splitting that.
        SmResource.Split split = all.split(primary, whole.part().count() + decodeSms)
                .map(both -> splitOffPrefill(open(both.part()).sms(), prefillSms))
                .orElse(whole);
        GreenContext prefill = open(split.part());
        GreenContext decode = open(split.remainder());
        return new DivisionStreams(
                newStream(prefill),
                prefill.sms().count(),
                newStream(decode),
                decode.sms().count());
    }

    private SmResource.Split splitOffPrefill(SmResource sms, int prefillSms) {
        return sms.split(primary, prefillSms).orElseThrow(() -> refusal(sms, prefillSms));
    }

    /** The driver has one code for a count that rounds up too far and for one that the GPU's layout rules out. */
    private UnavailableException refusal(SmResource sms, int prefillSms) {
        List<Integer> possible = IntStream.range(1, sms.count())
                .mapToObj(count -> sms.split(primary, count))
                .flatMap(Optional::stream)
                .map(split -> split.part().count())
                .distinct()
                .toList();
        String cause = possible.isEmpty() || possible.getLast() > prefillSms
                ? "the driver will not split " + prefillSms + " SMs for prefill off " + sms.count()
                        + ", as the GPU's layout does not allow every count"
                : "the driver grants prefill no " + prefillSms
                        + " SMs: rounding them up to a count that the GPU allows leaves decode none of " + sms.count();
        return new UnavailableException(
                cause + (possible.isEmpty() ? "; it allows none" : "; give prefill one of " + possible));
    }

    private GreenContext open(SmResource sms) {
        contexts.add(new GreenContext(primary, sms));
        return contexts.getLast();
    }

    private DeviceStream newStream(GreenContext context) {
        streams.add(device.wrapStream(context.newStream()));
        return streams.getLast();
    }

    @Override
    public void close() {
        try (primary) {
            streams.forEach(DeviceStream::close);
            GpuPolling.uninterruptiblyUntil(() -> streams.stream().allMatch(DeviceStream::isIdle));
            contexts.reversed().forEach(GreenContext::close);
        }
    }
}

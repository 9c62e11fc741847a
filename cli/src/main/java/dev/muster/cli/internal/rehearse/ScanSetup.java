package dev.muster.cli.internal.rehearse;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.muster.context.ContextParallel;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

/** The settings of context parallelism that a rank ended up with, and what did the arithmetic of its scans. */
record ScanSetup(String scanBackend, String scanKernel, String allGather, String halo, boolean blockFusion) {
    static ScanSetup of(ContextParallel cp) {
        return new ScanSetup(
                cp.settings().scanBackend(),
                cp.scanKernel().orElseThrow(),
                cp.settings().allGather().name().toLowerCase(Locale.ROOT),
                cp.settings().halo().name().toLowerCase(Locale.ROOT),
                cp.settings().blockFusion());
    }

    static ScanSetup read(DataInput in) throws IOException {
        return new ScanSetup(in.readUTF(), in.readUTF(), in.readUTF(), in.readUTF(), in.readBoolean());
    }

    void write(DataOutput out) throws IOException {
        for (String text : List.of(scanBackend, scanKernel, allGather, halo)) {
            out.writeUTF(text);
        }
        out.writeBoolean(blockFusion);
    }

    void write(JsonGenerator json) throws IOException {
        json.writeStartObject();
        json.writeStringField("scan_backend", scanBackend);
        json.writeStringField("scan_kernel", scanKernel);
        json.writeStringField("allgather_impl", allGather);
        json.writeStringField("halo_impl", halo);
        json.writeBooleanField("block_fusion", blockFusion);
        json.writeEndObject();
    }

    List<String> lines() {
        return List.of(
                "",
                "  scan kernel: " + scanBackend + " (" + scanKernel + ")",
                "  allgather_impl " + allGather + ", halo_impl " + halo + ", block_fusion " + blockFusion);
    }
}

package dev.muster.it.cuda;

import dev.muster.JoinOptions;
import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.nccl.NcclLibrary;
import dev.muster.provider.Availability;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * For the GPU bundle: looks for NCCL as the backend does, and prints the file that was loaded. What it found, or why it
 * found nothing, goes to standard error.
 */
final class FindNccl {
    private FindNccl() {}

    public static void main(String[] arguments) throws IOException {
        Availability nccl = NcclLibrary.probe(JoinOptions.defaults().settings());
        System.err.println(nccl.detail());
        if (!nccl.isAvailable()) {
            System.exit(1);
        }
        // The loader may have found it by its name alone, and only the mappings say where.
        long address = Nccl.ncclGetVersion$address().address();
        for (String mapping : Files.readAllLines(Path.of("/proc/self/maps"))) {
            String[] range = mapping.split("[- ]", 3);
            if (Long.parseUnsignedLong(range[0], 16) <= address && address < Long.parseUnsignedLong(range[1], 16)) {
                System.out.println(mapping.substring(mapping.indexOf('/')));
            }
        }
    }
}

package dev.muster.model.internal.safetensors;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.model.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the header of a safetensors file, and checks that each tensor has bytes of its own within the file.
 *
 * <pre>
 * | length of the header: 8 bytes, little-endian | header: a JSON object | data |
 * </pre>
 *
 * The header has a {@code dtype}, a {@code shape} and two {@code data_offsets} for each tensor. The offsets count from
 * the start of the data.
 */
final class SafetensorsHeader {
    private static final String METADATA = "__metadata__";

    /** How the text file starts that Git leaves in place of a large file when Git LFS is not installed. */
    private static final String LFS_POINTER = "version ";

    private SafetensorsHeader() {}

    /** Returns the file's tensors by name. */
    static Map<String, StoredTensor> read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            long size = Files.size(file);
            int length = headerLength(file, in.readNBytes(Long.BYTES), size);
            List<StoredTensor> tensors = new ArrayList<>();
            for (var entry : JsonObjects.parse(file, in.readNBytes(length)).properties()) {
                if (!entry.getKey().equals(METADATA)) {
                    tensors.add(tensor(file, entry.getKey(), entry.getValue(), (long) Long.BYTES + length));
                }
            }
            return checkedLayout(tensors, size);
        } catch (IOException e) {
            throw new ModelException(file + ": cannot be read: " + e, e);
        }
    }

    private static int headerLength(Path file, byte[] prefix, long size) {
        if (prefix.length < Long.BYTES) {
            throw new ModelException(file + ": truncated: it has " + size + " bytes, too few for a header");
        }
        if (new String(prefix, US_ASCII).equals(LFS_POINTER)) {
            throw new ModelException(file + ": a Git LFS pointer, not the weights; run `git lfs pull`");
        }
        long length = ByteBuffer.wrap(prefix).order(ByteOrder.LITTLE_ENDIAN).getLong();
        if (length < 0 || length > JsonObjects.MAX_BYTES) {
            throw new ModelException(file + ": not a safetensors file: it claims a header of "
                    + Long.toUnsignedString(length) + " bytes, and the format allows " + JsonObjects.MAX_BYTES);
        }
        if (length > size - Long.BYTES) {
            throw new ModelException(
                    file + ": truncated: it has " + size + " bytes, but its header alone takes " + length);
        }
        return (int) length;
    }

    private static StoredTensor tensor(Path file, String name, JsonNode entry, long dataStart) {
        JsonNode offsets = entry.path("data_offsets");
        if (!entry.path("dtype").isTextual() || !areSizes(entry.path("shape"))) {
            throw StoredTensor.error(file, name, "needs a dtype, and a shape that is a list of sizes");
        }
        if (!areSizes(offsets)
                || offsets.size() != 2
                || offsets.get(0).longValue() > offsets.get(1).longValue()
                || offsets.get(1).longValue() > Long.MAX_VALUE - dataStart) {
            throw StoredTensor.error(file, name, "has data_offsets that are not a start and an end within the file");
        }
        return new StoredTensor(
                file,
                name,
                entry.get("dtype").textValue(),
                entry.get("shape").valueStream().map(JsonNode::longValue).toList(),
                dataStart + offsets.get(0).longValue(),
                dataStart + offsets.get(1).longValue());
    }

    private static boolean areSizes(JsonNode list) {
        return list.isArray()
                && list.valueStream().allMatch(n -> n.isIntegralNumber() && n.canConvertToLong() && n.longValue() >= 0);
    }

    private static Map<String, StoredTensor> checkedLayout(List<StoredTensor> tensors, long size) {
        tensors.sort(Comparator.comparingLong(StoredTensor::start).thenComparingLong(StoredTensor::end));
        Map<String, StoredTensor> byName = new LinkedHashMap<>();
        StoredTensor previous = null;
        for (StoredTensor tensor : tensors) {
            if (tensor.end() > size) {
                throw tensor.error("ends at byte " + tensor.end() + ", but the file has " + size
                        + "; the file is truncated or its header is wrong");
            }
            if (previous != null && tensor.start() < previous.end()) {
                throw tensor.error("overlaps " + previous.name());
            }
            byName.put(tensor.name(), tensor);
            previous = tensor;
        }
        return byName;
    }
}

package dev.muster.model.internal.safetensors;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.model.ModelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Where the tensors of a checkpoint lie. A shard's header is read when one of its tensors is first asked for, so a host
 * needs only the files of its own ranks. Safe for concurrent use.
 */
public final class TensorIndex {
    private static final String SINGLE_FILE = "model.safetensors";
    private static final String INDEX_FILE = "model.safetensors.index.json";

    private final Path source;
    private final Map<String, Path> files = new LinkedHashMap<>();
    private final Map<Path, Map<String, StoredTensor>> headers = new ConcurrentHashMap<>();

    /** Reads a folder's single file or else its index, which is the order in which transformers looks. */
    public TensorIndex(Path folder) {
        Path single = folder.resolve(SINGLE_FILE);
        source = Files.isRegularFile(single) ? single : folder.resolve(INDEX_FILE);
        if (source.equals(single)) {
            header(single).keySet().forEach(name -> files.put(name, single));
        } else if (Files.isRegularFile(source)) {
            weightMap().forEachEntry((name, file) -> files.put(name, shard(name, file)));
        } else {
            throw new ModelException(folder + ": has neither " + SINGLE_FILE + " nor " + INDEX_FILE
                    + "; Muster reads weights in the safetensors format");
        }
    }

    /** Returns the names of all tensors. */
    public Set<String> names() {
        return Collections.unmodifiableSet(files.keySet());
    }

    /**
     * Returns a tensor's entry.
     *
     * @throws ModelException if it is missing, or its file is damaged
     */
    public StoredTensor find(String name) {
        Path file = files.get(name);
        if (file == null) {
            throw StoredTensor.error(source, name, "is missing, though config.json calls for it");
        }
        if (!Files.isRegularFile(file)) {
            throw StoredTensor.error(source, name, "is said to be in " + file + ", but there is no such file");
        }
        StoredTensor tensor = header(file).get(name);
        if (tensor == null) {
            throw StoredTensor.error(file, name, "is missing, though " + INDEX_FILE + " puts it in this file");
        }
        return tensor;
    }

    private Map<String, StoredTensor> header(Path file) {
        return headers.computeIfAbsent(file, SafetensorsHeader::read);
    }

    private JsonNode weightMap() {
        try {
            if (Files.size(source) > JsonObjects.MAX_BYTES) {
                throw new ModelException(source + ": over " + JsonObjects.MAX_BYTES + " bytes, too large for an index");
            }
            JsonNode map = JsonObjects.parse(source, Files.readAllBytes(source)).path("weight_map");
            if (!map.isObject()) {
                throw new ModelException(source + ": has no weight_map, the object that gives each tensor's file");
            }
            return map;
        } catch (IOException e) {
            throw new ModelException(source + ": cannot be read: " + e, e);
        }
    }

    /** Only the name must stay in the folder. Links may lead out of it, as all do in the Hugging Face cache. */
    private Path shard(String name, JsonNode file) {
        try {
            if (!file.isTextual()) {
                throw StoredTensor.error(source, name, "needs the name of a file");
            }
            Path relative = source.getFileSystem().getPath(file.textValue()).normalize();
            if (relative.isAbsolute() || relative.startsWith("..")) {
                throw StoredTensor.error(source, name, "is said to be in " + file + ", which is outside the folder");
            }
            return source.resolveSibling(relative);
        } catch (InvalidPathException e) {
            throw StoredTensor.error(source, name, "is said to be in " + file + ", which is no path: " + e.getReason());
        }
    }
}

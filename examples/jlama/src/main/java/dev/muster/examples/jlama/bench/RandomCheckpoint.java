package dev.muster.examples.jlama.bench;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.Plan;
import dev.muster.model.Model;
import dev.muster.model.Precision;
import dev.muster.model.TensorSlice;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Writes a checkpoint of any shape, with random weights and a tokenizer of single letters. */
public final class RandomCheckpoint {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String LETTERS = " abcdefghijklmnopqrstuvwxyz";
    private static final int NAMED_TOKENS = 1024;
    private static final int ALIGNMENT = 64;

    private RandomCheckpoint() {}

    /** Fills a folder with the model that a {@code config.json} of these keys describes, in fp32 or bf16. */
    public static Path write(Path folder, Map<String, ?> config) throws IOException {
        Files.createDirectories(folder);
        JSON.writeValue(folder.resolve("config.json").toFile(), config);
        Model model = Model.read(folder);
        writeTokenizer(folder.resolve("tokenizer.json"), model.vocabularySize());
        writeWeights(folder.resolve("model.safetensors"), model);
        return folder;
    }

    private static void writeTokenizer(Path file, int size) throws IOException {
        ObjectNode tokenizer = JSON.createObjectNode();
        ObjectNode vocabulary = tokenizer
                .putObject("model")
                .put("type", "BPE")
                .put("unk_token", "[0]")
                .putObject("vocab");
        for (int id = 0; id < Math.min(size, NAMED_TOKENS); id++) {
            boolean letter = id >= 'a' && id - 'a' < LETTERS.length();
            vocabulary.put(letter ? String.valueOf(LETTERS.charAt(id - 'a')) : "[" + id + "]", id);
        }
        JSON.writeValue(file.toFile(), tokenizer);
    }

    private static void writeWeights(Path file, Model model) throws IOException {
        List<TensorSlice> tensors =
                model.share(Plan.builder().worldSize(1).build(), 0).tensors();
        boolean bf16 = model.dtype() == Precision.BF16;
        SplittableRandom random = new SplittableRandom(1);
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), 1 << 22)) {
            out.write(header(tensors, bf16));
            for (TensorSlice tensor : tensors) {
                int columns = tensor.columns().size();
                // Each layer then keeps the magnitude of its input, so that every weight bears on the tokens.
                float mean = tensor.name().endsWith("norm.weight") ? 1 : 0;
                float width = columns == 1 ? 1 : (float) Math.sqrt(12.0 / columns);
                ByteBuffer row = ByteBuffer.allocate(columns * bytes(bf16)).order(LITTLE_ENDIAN);
                for (int i = 0; i < tensor.rows().size(); i++) {
                    while (row.hasRemaining()) {
                        float weight = mean + width * (random.nextFloat() - 0.5f);
                        if (bf16) {
                            row.putShort((short) (Float.floatToIntBits(weight) >>> Short.SIZE));
                        } else {
                            row.putFloat(weight);
                        }
                    }
                    out.write(row.clear().array());
                }
            }
        }
    }

    /** Returns the start of a safetensors file: a length, and then JSON that says where each tensor lies. */
    private static byte[] header(List<TensorSlice> tensors, boolean bf16) throws IOException {
        ObjectNode index = JSON.createObjectNode();
        long end = 0;
        for (TensorSlice tensor : tensors) {
            long start = end;
            end += (long) tensor.rows().size() * tensor.columns().size() * bytes(bf16);
            index.putObject(tensor.name())
                    .put("dtype", bf16 ? "BF16" : "F32")
                    .putPOJO("shape", tensor.shape())
                    .putPOJO("data_offsets", List.of(start, end));
        }
        byte[] json = JSON.writeValueAsBytes(index);
        ByteBuffer header = ByteBuffer.allocate(Math.ceilDiv(Long.BYTES + json.length, ALIGNMENT) * ALIGNMENT);
        header.order(LITTLE_ENDIAN).putLong(header.capacity() - Long.BYTES).put(json);
        while (header.hasRemaining()) {
            header.put((byte) ' ');
        }
        return header.array();
    }

    private static int bytes(boolean bf16) {
        return bf16 ? Short.BYTES : Float.BYTES;
    }
}

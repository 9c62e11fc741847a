package dev.muster.internal.deployment;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_32BE;
import static java.nio.charset.StandardCharsets.UTF_32LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.yaml.snakeyaml.reader.StreamReader;

/** Reads a file's characters, in any of the encodings that YAML allows. */
final class FileText {
    /** The largest file that is read. Ten thousand stages with their engine's arguments take about 6 MiB. */
    private static final int MAX_MEBIBYTES = 16;

    private FileText() {}

    static String read(Path file) throws UnreadableFileException {
        byte[] bytes = bytes(file);
        Charset charset = charset(bytes);
        CharBuffer decoded = CharBuffer.allocate(bytes.length);
        boolean malformed = charset.newDecoder()
                .decode(ByteBuffer.wrap(bytes), decoded, true)
                .isError();
        String text = decoded.flip().toString();
        if (malformed) {
            throw new UnreadableFileException(
                    lineOf(text, text.length()), "this is not " + charset + " text; save the file as UTF-8");
        }
        checkPrintable(text);
        // Text copied from a web page has no-break spaces, which YAML would take for letters.
        return withoutSeparatingTabs((text.startsWith("\uFEFF") ? text.substring(1) : text).replace('\u00A0', ' '));
    }

    private static byte[] bytes(Path file) throws UnreadableFileException {
        if (Files.isDirectory(file)) {
            throw new UnreadableFileException(0, "this is a directory; name a YAML or JSON file");
        }
        // The size is found by reading, since a pipe does not know its own.
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_MEBIBYTES << 20);
            if (in.read() >= 0) {
                throw new UnreadableFileException(
                        0, "the file is above the size limit of " + MAX_MEBIBYTES + " MiB; is it a deployment file?");
            }
            return bytes;
        } catch (NoSuchFileException e) {
            throw new UnreadableFileException(0, "no such file; check the path");
        } catch (AccessDeniedException e) {
            throw new UnreadableFileException(0, "permission denied; make the file readable");
        } catch (IOException e) {
            throw new UnreadableFileException(0, "cannot read the file: " + e.getMessage());
        }
    }

    /** Tells the encoding from the byte order mark or, as YAML specifies, from the zeros around the first character. */
    private static Charset charset(byte[] bytes) {
        if (bytes.length < 2) {
            return UTF_8;
        }
        int first = ByteBuffer.wrap(bytes).getChar(0);
        if (first == 0) {
            return UTF_32BE;
        }
        if (first == 0xFEFF || bytes[0] == 0) {
            return UTF_16BE;
        }
        if (first == 0xFFFE || bytes[1] == 0) {
            return bytes.length >= 4 && bytes[2] == 0 && bytes[3] == 0 ? UTF_32LE : UTF_16LE;
        }
        return UTF_8;
    }

    /** Refuses characters that YAML does not allow. The parser makes the same check, but cannot tell the line. */
    private static void checkPrintable(String text) throws UnreadableFileException {
        for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
            int character = text.codePointAt(i);
            if (!StreamReader.isPrintable(character)) {
                throw new UnreadableFileException(
                        lineOf(text, i), "YAML does not allow the character U+%04X; remove it".formatted(character));
            }
        }
    }

    /**
     * Replaces with spaces the tabs that are not indentation. YAML allows those, but SnakeYAML refuses most of them,
     * and no value that Muster reads can hold one.
     */
    private static String withoutSeparatingTabs(String text) {
        return text.indexOf('\t') < 0
                ? text
                : text.lines().map(FileText::spaced).collect(joining("\n", "", "\n"));
    }

    private static String spaced(String line) {
        String content = line.stripLeading();
        int indent = content.isEmpty() || content.startsWith("#") ? 0 : line.length() - content.length();
        return line.substring(0, indent) + line.substring(indent).replace('\t', ' ');
    }

    private static int lineOf(String text, int index) {
        return 1 + (int) text.chars().limit(index).filter(c -> c == '\n').count();
    }
}

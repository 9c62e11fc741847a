package dev.muster.it.docs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Compiles the manual's Java against the real API. Every exported package counts as imported, and the blocks of one
 * page share a package. All that is added goes on the first line, so a message's line is that of the page.
 */
final class Javac {
    private static final Pattern DECLARES_A_TYPE =
            Pattern.compile("^(public |final |abstract )*(class|interface|record|enum) ", Pattern.MULTILINE);

    private static final String IMPORTS = Stream.concat(
                    Api.PACKAGES.stream(),
                    Stream.of(
                            "java.nio.file",
                            "java.time",
                            "java.util",
                            "java.util.concurrent",
                            "static java.lang.System.Logger.Level",
                            "static org.junit.jupiter.api.Assertions"))
            .map(name -> "import " + name + ".*;")
            .collect(joining());

    private Javac() {}

    /** Returns a block as a source file: a whole file or types as they are, and statements in a {@link Fragment}. */
    static JavaFileObject fragment(Block block) {
        if (block.fileName().isPresent()) {
            return source(block.fileName().get(), "\n".repeat(block.line() - 1) + block.text());
        }
        String header = "package " + block.page().toString().replaceAll("\\W", "_") + ";" + IMPORTS;
        if (DECLARES_A_TYPE.matcher(block.text()).find()) {
            return source(block, header, "");
        }
        String type = "abstract class Line" + block.line() + " extends " + Fragment.class.getName();
        return source(block, header + type + " { void run() {", "}}");
    }

    /** Returns a block's statements as a program, which can assume nothing. */
    static JavaFileObject program(Block block, String name) {
        return source(block, IMPORTS + "class " + name + " { void main() {", "}}");
    }

    /** Compiles in one run, and returns the errors and warnings. */
    static List<String> compile(List<JavaFileObject> sources, Path classes) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        var messages = new DiagnosticCollector<JavaFileObject>();
        List<String> options = List.of(
                "-proc:none",
                "-Xlint:deprecation,unchecked",
                "-d",
                Files.createDirectories(classes).toString());
        try (var files = compiler.getStandardFileManager(messages, Locale.ROOT, UTF_8)) {
            var _ = compiler.getTask(null, files, messages, options, null, sources)
                    .call();
        }
        return messages.getDiagnostics().stream().map(Object::toString).toList();
    }

    private static JavaFileObject source(Block block, String before, String after) {
        return source(block.page().toString(), before + "\n".repeat(block.line() - 1) + block.text() + after);
    }

    /** Returns a source file that messages call by a name, whatever types it declares. */
    static JavaFileObject source(String name, String text) {
        return new SimpleJavaFileObject(URI.create("manual:/" + name), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return text;
            }

            @Override
            public boolean isNameCompatible(String simpleName, Kind kind) {
                return !simpleName.endsWith("-info");
            }

            @Override
            public String getName() {
                return name;
            }
        };
    }
}

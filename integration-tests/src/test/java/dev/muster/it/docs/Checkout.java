package dev.muster.it.docs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The project's own files, without what a build leaves. */
final class Checkout {
    static final Path ROOT =
            Path.of(System.getProperty("muster.root")).toAbsolutePath().normalize();

    static final String MANUAL = "{README.md,CONTRIBUTING.md,docs/*.md,examples/**.md}";

    private static final List<Path> FILES = list();

    private Checkout() {}

    /** Returns the files whose path from the root matches a glob. */
    static Stream<Path> files(String glob) {
        var matcher = ROOT.getFileSystem().getPathMatcher("glob:" + glob);
        return FILES.stream().filter(file -> matcher.matches(ROOT.relativize(file)));
    }

    /** Returns the text of those files, one after another. */
    static String text(String glob) {
        return String.join("\n", files(glob).map(Checkout::read).toList());
    }

    /** Returns the manual. */
    static Stream<Page> pages() {
        return files(MANUAL).map(Page::read);
    }

    static Page page(String path) {
        return Page.read(ROOT.resolve(path));
    }

    /** Returns the manual's blocks in a language. */
    static Stream<Block> blocks(String language) {
        return pages().flatMap(Page::blocks).filter(block -> block.language().equals(language));
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<Path> list() {
        List<Path> files = new ArrayList<>();
        try {
            Files.walkFileTree(ROOT, new SimpleFileVisitor<>() {
                @Override
                public FileVisitResult preVisitDirectory(Path directory, BasicFileAttributes attributes) {
                    return directory.endsWith("target") || directory.endsWith(".git")
                            ? FileVisitResult.SKIP_SUBTREE
                            : FileVisitResult.CONTINUE;
                }

                @Override
                public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
                    files.add(file);
                    return FileVisitResult.CONTINUE;
                }
            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return files.stream().sorted().toList();
    }
}

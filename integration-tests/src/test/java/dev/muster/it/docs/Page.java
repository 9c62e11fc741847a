package dev.muster.it.docs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.commonmark.ext.gfm.tables.TableBlock;
import org.commonmark.ext.gfm.tables.TableCell;
import org.commonmark.ext.gfm.tables.TableRow;
import org.commonmark.ext.gfm.tables.TablesExtension;
import org.commonmark.node.Code;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Heading;
import org.commonmark.node.Image;
import org.commonmark.node.IndentedCodeBlock;
import org.commonmark.node.Link;
import org.commonmark.node.Node;
import org.commonmark.node.Text;
import org.commonmark.parser.IncludeSourceSpans;
import org.commonmark.parser.Parser;

/** One Markdown file, read as GitHub reads it. */
record Page(Path file, Node document) {
    static Page read(Path file) {
        Parser parser = Parser.builder()
                .extensions(List.of(TablesExtension.create()))
                .includeSourceSpans(IncludeSourceSpans.BLOCKS)
                .build();
        try {
            return new Page(file, parser.parse(Files.readString(file)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the blocks of code. An indented one has the empty language, as a bare fence has. */
    Stream<Block> blocks() {
        return Stream.concat(
                within(document, FencedCodeBlock.class)
                        .map(code -> new Block(this, line(code) + 1, code.getInfo(), code.getLiteral())),
                within(document, IndentedCodeBlock.class)
                        .map(code -> new Block(this, line(code), "", code.getLiteral())));
    }

    /** Returns what stands between backquotes. */
    Stream<String> inlineCode() {
        return within(document, Code.class).map(Code::getLiteral);
    }

    /** Returns what stands between backquotes in the tables' columns of one heading. */
    Stream<String> inlineCodeInColumn(String heading) {
        return within(document, TableBlock.class).flatMap(table -> {
            List<List<TableCell>> rows = within(table, TableRow.class)
                    .map(row -> within(row, TableCell.class).toList())
                    .toList();
            int column = rows.getFirst().stream().map(Page::text).toList().indexOf(heading);
            return column < 0
                    ? Stream.empty()
                    : rows.stream()
                            .flatMap(row -> within(row.get(column), Code.class))
                            .map(Code::getLiteral);
        });
    }

    /** Returns the destinations of links and images. */
    Stream<String> links() {
        return Stream.concat(
                within(document, Link.class).map(Link::getDestination),
                within(document, Image.class).map(Image::getDestination));
    }

    /** Returns the anchors that GitHub gives the headings. */
    Set<String> anchors() {
        Set<String> anchors = new HashSet<>();
        for (Heading heading : within(document, Heading.class).toList()) {
            String slug = text(heading)
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\p{L}\\p{N} _-]", "")
                    .replace(' ', '-');
            String anchor = slug;
            for (int repeat = 1; !anchors.add(anchor); repeat++) {
                anchor = slug + "-" + repeat;
            }
        }
        return anchors;
    }

    private static String text(Node node) {
        return switch (node) {
            case Text text -> text.getLiteral();
            case Code code -> code.getLiteral();
            default -> String.join("", children(node).map(Page::text).toList());
        };
    }

    private static int line(Node node) {
        return node.getSourceSpans().getFirst().getLineIndex() + 1;
    }

    private static <T extends Node> Stream<T> within(Node node, Class<T> type) {
        return children(node)
                .flatMap(child -> type.isInstance(child) ? Stream.of(type.cast(child)) : within(child, type));
    }

    private static Stream<Node> children(Node node) {
        return Stream.iterate(node.getFirstChild(), Objects::nonNull, Node::getNext);
    }

    @Override
    public String toString() {
        return Checkout.ROOT.relativize(file).toString();
    }
}

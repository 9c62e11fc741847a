package dev.muster.cli.internal.plan;

import java.util.List;
import java.util.Locale;

/** An SVG page of fixed width that grows downwards. All text goes through here, and so is escaped. */
public final class Canvas {
    /** The page's width. */
    public static final int WIDTH = 920;

    /** The empty space at each side. */
    public static final int MARGIN = 20;

    /** Where the drawings start, to the right of their labels. */
    public static final int LEFT = 196;

    /** The width of the drawings. */
    public static final int SPAN = WIDTH - MARGIN - LEFT;

    /** The colour behind a drawing. */
    public static final String PANEL = "#eef1f4";

    /** The fill colours. They are light enough for dark text, and neighbours differ in brightness as well as in hue. */
    private static final List<String> PALETTE =
            List.of("#8ec3f0", "#ffd08a", "#8fd6b4", "#f6b3c8", "#bfb0ee", "#eee58c", "#8ad5dd", "#e0b79a");

    /** How a text looks, and which of its ends lies at the given point. */
    public enum Style {
        HEADING("font-size=\"15\" font-weight=\"bold\""),
        LABEL(""),
        CENTRED("text-anchor=\"middle\""),
        NOTE("fill=\"#59636e\""),
        CENTRED_NOTE("text-anchor=\"middle\" font-size=\"11\" fill=\"#59636e\""),
        RIGHT_NOTE("text-anchor=\"end\" font-size=\"11\" fill=\"#59636e\"");

        private final String attributes;

        Style(String attributes) {
            this.attributes = attributes;
        }
    }

    private final String title;
    private final StringBuilder body = new StringBuilder();
    private int bottom = MARGIN / 2;

    /** Creates an empty page. */
    public Canvas(String title) {
        this.title = title;
    }

    /** Returns a colour of the palette, which repeats. */
    public static String colour(int index) {
        return PALETTE.get(index % PALETTE.size());
    }

    /** Returns whether a label fits the width. It estimates generously, since the viewer chooses the font. */
    public static boolean fits(String label, double width) {
        return label.length() * 7.5 < width;
    }

    /** Adds a strip of this height to the page and returns its top. */
    public int strip(int height) {
        bottom += height;
        return bottom - height;
    }

    /** Adds a strip with a heading. */
    public void heading(String text) {
        text(MARGIN, strip(40) + 20, Style.HEADING, text);
    }

    /** Adds a strip with a line of grey text. */
    public void note(String text) {
        text(MARGIN, strip(24) + 12, Style.NOTE, text);
    }

    /** Draws a filled rectangle. */
    public void box(double x, double y, double width, double height, String fill) {
        body.append(String.format(
                Locale.ROOT,
                "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"3\" fill=\"%s\"/>\n",
                x,
                y,
                width,
                height,
                fill));
    }

    /** Draws a straight line. */
    public void line(double x1, double y1, double x2, double y2, String stroke) {
        body.append(String.format(
                Locale.ROOT,
                "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\"/>\n",
                x1,
                y1,
                x2,
                y2,
                stroke));
    }

    /** Draws a filled circle. */
    public void dot(double x, double y, double radius, String fill) {
        body.append(String.format(
                Locale.ROOT, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\"/>\n", x, y, radius, fill));
    }

    /** Draws a box with a label in its middle, or without if the label would not fit. */
    public void labelledBox(double x, double y, double width, double height, String fill, String label) {
        box(x, y, width, height, fill);
        if (fits(label, width)) {
            text(x + width / 2, y + height / 2, Style.CENTRED, label);
        }
    }

    /** Writes a line of text whose middle is at the height {@code y}. */
    public void text(double x, double y, Style style, String text) {
        body.append(String.format(
                Locale.ROOT, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y + 4, style.attributes, escape(text)));
    }

    /** Returns the page as an SVG document. */
    public String toSvg() {
        int height = bottom + MARGIN / 2;
        return """
                <svg xmlns="http://www.w3.org/2000/svg" width="%1$s" height="%2$s" viewBox="0 0 %1$s %2$s" \
                font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">
                <title>%4$s</title>
                <rect width="%1$s" height="%2$s" fill="#ffffff"/>
                %3$s</svg>
                """.formatted(WIDTH, height, body, escape(title));
    }

    private static String escape(String text) {
        StringBuilder escaped = new StringBuilder();
        text.codePoints().forEach(c -> {
            switch (c) {
                case '&' -> escaped.append("&amp;");
                case '<' -> escaped.append("&lt;");
                case '>' -> escaped.append("&gt;");
                default -> escaped.appendCodePoint(isAllowedInXml(c) ? c : '?');
            }
        });
        return escaped.toString();
    }

    private static boolean isAllowedInXml(int c) {
        return (c >= 0x20 && c <= 0xD7FF) || (c >= 0xE000 && c <= 0xFFFD) || c >= 0x10000;
    }
}

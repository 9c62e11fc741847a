package dev.muster.cli.internal.plan;

import static dev.muster.cli.internal.plan.Canvas.LEFT;
import static dev.muster.cli.internal.plan.Canvas.MARGIN;

import dev.muster.cli.internal.plan.Canvas.Style;
import dev.muster.mapping.Axis;
import dev.muster.mapping.RankMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.IntFunction;

/** Draws a rank map: a column for each rank, framed by node, and a row for each axis, coloured by group. */
final class MappingPicture {
    private static final int MAX_COLUMNS = 16;
    private static final int MAX_BANDS = 4;
    private static final int HEADER = 62;
    private static final int ROW = 24;
    private static final int HEADER_LINE = 16;

    private final Canvas canvas;
    private final RankMap map;
    private final List<Axis> axes;
    private final int columns;
    private final double columnWidth;

    MappingPicture(Canvas canvas, RankMap map) {
        this.canvas = canvas;
        this.map = map;
        axes = Phrases.axes(map).stream().filter(axis -> map.size(axis) > 1).toList();
        int perNode = map.ranksPerNode();
        columns = Math.min(map.worldSize(), perNode > MAX_COLUMNS ? MAX_COLUMNS : MAX_COLUMNS / perNode * perNode);
        columnWidth = (double) Canvas.SPAN / Math.max(columns, 4);
    }

    void draw() {
        canvas.heading(Phrases.heading(map));
        int shown = Math.min(map.worldSize(), MAX_BANDS * columns);
        for (int first = 0; first < shown; first += columns) {
            drawBand(first, Math.min(shown, first + columns));
        }
        if (!axes.isEmpty()) {
            canvas.note("In each row, ranks with the same number form one group.");
        }
        if (shown < map.worldSize()) {
            canvas.note("The first " + shown + " of " + map.worldSize() + " ranks are shown.");
        }
    }

    private void drawBand(int first, int end) {
        boolean hasPp = map.size(Axis.PP) > 1;
        int header = HEADER + (hasPp ? 3 * HEADER_LINE : 0);
        int height = header + axes.size() * ROW + 4;
        int top = canvas.strip(height + 8);
        for (int from = first; from < end; ) {
            int to = Math.min(end, (map.nodeRank(from) + 1) * map.ranksPerNode());
            double width = (to - from) * columnWidth;
            canvas.box(x(from) + 2, top, width - 4, height, Canvas.PANEL);
            canvas.text(x(from) + width / 2, top + 13, Style.CENTRED, "node " + map.nodeRank(from));
            from = to;
        }
        canvas.text(MARGIN, top + 34, Style.NOTE, "GPU");
        canvas.text(MARGIN, top + 50, Style.NOTE, "rank");
        for (int rank = first; rank < end; rank++) {
            double middle = x(rank) + columnWidth / 2;
            canvas.text(middle, top + 34, Style.CENTRED_NOTE, String.valueOf(map.gpuId(rank)));
            canvas.text(middle, top + 50, Style.CENTRED, String.valueOf(rank));
        }
        if (hasPp) {
            int y = top + 50 + HEADER_LINE;
            drawNumbers("pp stage", rank -> OptionalInt.of(map.index(Axis.PP, rank)), y, first, end);
            drawNumbers("previous peer", map::previousPeer, y + HEADER_LINE, first, end);
            drawNumbers("next peer", map::nextPeer, y + 2 * HEADER_LINE, first, end);
        }
        for (int row = 0; row < axes.size(); row++) {
            drawRow(axes.get(row), top + header + row * ROW, first, end);
        }
    }

    /** Writes a line with one number for each rank, or a dash for a rank that has none. */
    private void drawNumbers(String label, IntFunction<OptionalInt> numberOfRank, int y, int first, int end) {
        canvas.text(MARGIN, y, Style.NOTE, label);
        for (int rank = first; rank < end; rank++) {
            OptionalInt number = numberOfRank.apply(rank);
            String text = number.isPresent() ? String.valueOf(number.getAsInt()) : "-";
            canvas.text(x(rank) + columnWidth / 2, y, Style.CENTRED_NOTE, text);
        }
    }

    /**
     * Draws the row of one axis. Neighbours in one group share a box, which shows at a glance when a group reaches into
     * the next node.
     */
    private void drawRow(Axis axis, int top, int first, int end) {
        canvas.text(MARGIN, top + 10, Style.LABEL, axis.key() + " " + Phrases.size(map, axis));
        int[] groupOf = numberGroups(axis, end);
        for (int from = first; from < end; ) {
            int group = groupOf[from];
            int to = from + 1;
            while (to < end && groupOf[to] == group) {
                to++;
            }
            canvas.labelledBox(
                    x(from) + 5,
                    top,
                    (to - from) * columnWidth - 10,
                    ROW - 4,
                    Canvas.colour(group),
                    String.valueOf(group));
            from = to;
        }
    }

    /** Numbers the groups of the ranks below {@code end} in the order in which they appear. */
    private int[] numberGroups(Axis axis, int end) {
        Map<Integer, Integer> numberOfLeader = new HashMap<>();
        int[] groupOf = new int[end];
        for (int rank = 0; rank < end; rank++) {
            groupOf[rank] =
                    numberOfLeader.computeIfAbsent(map.group(axis, rank).getFirst(), _ -> numberOfLeader.size());
        }
        return groupOf;
    }

    private double x(int rank) {
        return LEFT + (rank % columns) * columnWidth;
    }
}

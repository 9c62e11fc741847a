package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.Communicator;
import dev.muster.memory.Buffer;
import dev.muster.memory.Device;
import dev.muster.memory.ReduceOp;
import dev.muster.model.Range;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Collectives on matrices. Arithmetic is always in arrays, so this copies them to and from buffers of the kind of
 * memory that the backend moves. One thread at a time uses it.
 */
public final class MatrixCollectives {
    private final Device device;
    private final DeviceCopy source;
    private final DeviceCopy destination;

    /** Creates the collectives for a device's memory. */
    public MatrixCollectives(Device device) {
        this.device = device;
        source = new DeviceCopy(device);
        destination = new DeviceCopy(device);
    }

    /** Makes a call on copies of two host buffers, and copies its destination back. */
    public void call(Buffer from, Buffer to, BiConsumer<Buffer, Buffer> call) {
        Buffer result = destination.load(to);
        call.accept(source.load(from), result);
        device.copy(result, to);
    }

    /** Makes a call whose destination has {@code rows} rows as wide as its source's. */
    Matrix call(Matrix input, int rows, BiConsumer<Buffer, Buffer> call) {
        Matrix output = Matrix.unwritten(rows, input.columns);
        call(Buffer.wrap(input.values), Buffer.wrap(output.values), call);
        return output;
    }

    Matrix sum(Communicator group, Matrix partial) {
        return call(partial, partial.rows, (from, to) -> group.allReduce(from, to, ReduceOp.SUM));
    }

    /** Returns all of {@code rows} rows, of which each member has its {@linkplain Range#part part}. */
    Matrix gather(Communicator group, Matrix part, int rows) {
        long[] counts =
                counts(group, member -> Range.part(rows, group.size(), member).size() * part.columns);
        return call(part, rows, (from, to) -> group.allGather(from, to, counts));
    }

    /** Returns each member's matrix. They have the same number of rows, and the given numbers of columns. */
    List<Matrix> gatherColumns(Communicator group, Matrix own, IntUnaryOperator columns) {
        long[] counts = counts(group, member -> own.rows * columns.applyAsInt(member));
        return receiveFromEach(group, own.values, own.rows, columns, (from, to) -> group.allGather(from, to, counts));
    }

    /** Gives each member one of the matrices, and returns what each gave this one, all of the shape of its own. */
    List<Matrix> allToAll(Communicator group, List<Matrix> given) {
        Matrix own = given.get(group.rank());
        long[] sent = counts(group, member -> given.get(member).values.length);
        long[] received = counts(group, _ -> own.values.length);
        FloatBuffer all = FloatBuffer.allocate((int) Arrays.stream(sent).sum());
        given.forEach(matrix -> all.put(matrix.values));
        return receiveFromEach(
                group, all.array(), own.rows, _ -> own.columns, (from, to) -> group.allToAll(from, to, sent, received));
    }

    private List<Matrix> receiveFromEach(
            Communicator group, float[] input, int rows, IntUnaryOperator columns, BiConsumer<Buffer, Buffer> call) {
        Matrix output = Matrix.unwritten(
                rows, IntStream.range(0, group.size()).map(columns).sum());
        call(Buffer.wrap(input), Buffer.wrap(output.values), call);
        FloatBuffer all = FloatBuffer.wrap(output.values);
        List<Matrix> parts = new ArrayList<>();
        for (int member = 0; member < group.size(); member++) {
            parts.add(new Matrix(rows, columns.applyAsInt(member)));
            all.get(parts.getLast().values);
        }
        return parts;
    }

    private static long[] counts(Communicator group, IntUnaryOperator ofMember) {
        return IntStream.range(0, group.size()).map(ofMember).asLongStream().toArray();
    }

    void send(Communicator group, Matrix rows, int peer) {
        group.send(source.load(Buffer.wrap(rows.values)), peer);
    }

    Matrix receive(Communicator group, int rows, int columns, int peer) {
        return call(new Matrix(0, columns), rows, (_, to) -> group.receive(to, peer));
    }
}

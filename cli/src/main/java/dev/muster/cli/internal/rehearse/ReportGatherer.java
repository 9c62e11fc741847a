package dev.muster.cli.internal.rehearse;

import dev.muster.Communicator;
import dev.muster.cli.internal.launch.Failure;
import dev.muster.cli.internal.rehearse.RankReport.Result;
import dev.muster.cli.internal.rehearse.model.OutputRows;
import dev.muster.cli.internal.rehearse.model.RequestBatch;
import dev.muster.cli.internal.rehearse.model.RequestBatch.Phase;
import dev.muster.memory.Buffer;
import dev.muster.memory.DataType;
import dev.muster.memory.ReduceOp;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32;

/**
 * Gathers the ranks' reports on rank 0. They travel on the backend that is being tested, so each is padded to the same
 * length and ends in a checksum of itself and of its rank.
 */
final class ReportGatherer {
    private ReportGatherer() {}

    /** Returns all reports in rank order on rank 0, and none elsewhere. */
    static List<RankReport> gather(Communicator world, RankReport own) throws IOException {
        byte[] encoded = encode(own);
        int[] longest = {encoded.length};
        world.allReduce(Buffer.wrap(longest), Buffer.wrap(longest), ReduceOp.MAX);
        int length = longest[0];
        if (length < encoded.length || (length + (long) Long.BYTES) * world.size() > Integer.MAX_VALUE) {
            throw Failure.ofRun("the rehearsal failed: all-reduce on world says that the longest report has " + length
                    + " bytes, and that of rank " + world.rank() + " has " + encoded.length);
        }
        int stride = length + Long.BYTES;
        byte[] sealed = Arrays.copyOf(encoded, stride);
        ByteBuffer.wrap(sealed).putLong(length, checksum(sealed, 0, length, world.rank()));
        byte[] all = new byte[world.rank() == 0 ? stride * world.size() : 0];
        world.gather(wrap(sealed), wrap(all), 0);

        List<RankReport> reports = new ArrayList<>();
        for (int rank = 0; rank < all.length / stride; rank++) {
            int start = rank * stride;
            if (ByteBuffer.wrap(all).getLong(start + length) != checksum(all, start, length, rank)) {
                throw Failure.ofRun("the rehearsal failed: gather on world damaged the report of rank " + rank);
            }
            reports.add(decode(new DataInputStream(new ByteArrayInputStream(all, start, length))));
        }
        return reports;
    }

    private static Buffer wrap(byte[] bytes) {
        return Buffer.wrap(MemorySegment.ofArray(bytes), DataType.UINT8);
    }

    private static long checksum(byte[] bytes, int start, int length, int rank) {
        CRC32 crc = new CRC32();
        crc.update(bytes, start, length);
        return (long) rank << Integer.SIZE | crc.getValue();
    }

    private static byte[] encode(RankReport report) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        writeAll(out, report.results(), result -> write(out, result));
        out.writeLong(report.deviation().rows());
        out.writeDouble(report.deviation().error());
        out.writeUTF(report.deviation().place());
        writeAll(out, report.tokens(), out::writeInt);
        writeAll(out, report.problems(), out::writeUTF);
        writeAll(out, report.traffic(), traffic -> {
            out.writeUTF(traffic.name());
            out.writeInt(traffic.size());
            out.writeUTF(traffic.backend());
            out.writeLong(traffic.calls());
            out.writeLong(traffic.bytes());
            out.writeLong(traffic.nanos());
        });
        writeAll(
                out,
                report.turns(),
                turn -> writeInts(
                        out,
                        turn.division(),
                        turn.prefillSms(),
                        turn.decodeSms(),
                        turn.prefillLayers(),
                        turn.decodeBatch()));
        writeAll(out, report.context(), use -> use.write(out));
        return bytes.toByteArray();
    }

    private static RankReport decode(DataInputStream in) throws IOException {
        return new RankReport(
                readAll(in, () -> readResult(in)),
                new Deviation(in.readLong(), in.readDouble(), in.readUTF()),
                readAll(in, in::readInt),
                readAll(in, in::readUTF),
                readAll(
                        in,
                        () -> new GroupTraffic(
                                in.readUTF(), in.readInt(), in.readUTF(), in.readLong(), in.readLong(), in.readLong())),
                readAll(
                        in,
                        () -> new MultiplexerRound(
                                in.readInt(), in.readInt(), in.readInt(), in.readInt(), in.readInt())),
                readAll(in, () -> ScanSetup.read(in)));
    }

    private static void write(DataOutputStream out, Result result) throws IOException {
        OutputRows rows = result.rows();
        out.writeUTF(result.stage());
        out.writeUTF(rows.batch().phase().name());
        writeInts(out, rows.batch().step(), rows.batch().size(), rows.replica(), rows.first(), rows.values().length);
        for (float value : rows.values()) {
            out.writeFloat(value);
        }
    }

    private static Result readResult(DataInputStream in) throws IOException {
        String stage = in.readUTF();
        RequestBatch batch = new RequestBatch(Phase.valueOf(in.readUTF()), in.readInt(), in.readInt());
        OutputRows rows = new OutputRows(batch, in.readInt(), in.readInt(), new float[in.readInt()]);
        for (int i = 0; i < rows.values().length; i++) {
            rows.values()[i] = in.readFloat();
        }
        return new Result(stage, rows);
    }

    private static void writeInts(DataOutputStream out, int... values) throws IOException {
        for (int value : values) {
            out.writeInt(value);
        }
    }

    private static <T> void writeAll(DataOutputStream out, List<T> items, Encoder<T> encoder) throws IOException {
        out.writeInt(items.size());
        for (T item : items) {
            encoder.write(item);
        }
    }

    private static <T> List<T> readAll(DataInputStream in, Decoder<T> decoder) throws IOException {
        List<T> items = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            items.add(decoder.read());
        }
        return items;
    }

    private interface Encoder<T> {
        void write(T item) throws IOException;
    }

    private interface Decoder<T> {
        T read() throws IOException;
    }
}

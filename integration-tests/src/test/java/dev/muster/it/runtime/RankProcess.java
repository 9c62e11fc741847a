package dev.muster.it.runtime;

import static dev.muster.memory.DataType.INT32;
import static dev.muster.memory.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.Communicator;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.collective.CommunicationException;
import dev.muster.memory.Buffer;
import dev.muster.provider.MusterException;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A rank in a JVM of its own, with no flags, that does what lines on its input say and answers each with a line. */
final class RankProcess implements AutoCloseable {
    private static final int COUNT = 1 << 18;

    private final Process process;
    private final BufferedReader answers;

    /** Starts a rank with a command that ends in {@code java} and its options. */
    RankProcess(List<String> java, Map<String, String> environment) throws IOException {
        List<String> command = new ArrayList<>(java);
        command.add(RankProcess.class.getName());
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().putAll(environment);
        process = builder.start();
        answers = process.inputReader();
    }

    long pid() {
        return process.pid();
    }

    void tell(String command) throws IOException {
        process.outputWriter().append(command).append('\n').flush();
    }

    String answer() throws IOException {
        return answers.readLine();
    }

    void signal(String name) throws IOException, InterruptedException {
        int status = new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                .start()
                .waitFor();
        if (status != 0) {
            throw new IOException("kill -" + name + " ended with " + status);
        }
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    public static void main(String[] args) {
        IO.println("started");
        for (String how = IO.readln(); how != null; how = IO.readln()) {
            try (Rank rank = Muster.join()) {
                if (how.equals("join without a group")) {
                    IO.println("alone");
                    IO.readln();
                }
                Communicator world = rank.world();
                Buffer buffer = rank.allocate(INT32, COUNT);
                IO.println("joined");
                for (String command = IO.readln(); command != null && !command.equals("close"); command = IO.readln()) {
                    IO.println(obey(command, rank, world, buffer));
                }
            } catch (CommunicationException e) {
                IO.println(e.reason() + " " + e.ranks());
            }
            IO.println("closed");
        }
    }

    private static String obey(String command, Rank rank, Communicator world, Buffer buffer) {
        try {
            return switch (command) {
                case "sum" -> "sum " + sum(world, buffer);
                case "loop" -> loop(world, buffer);
                case "sleep" -> world.receiveMessage(0).isPresent() ? "message" : "root closed";
                case "scribble" ->
                    "scribbled " + buffer.segment().fill((byte) 0x55).byteSize();
                case "backend" -> world.backend();
                case "why" -> why(world);
                case "exhaust" -> exhaust(rank);
                default -> throw new IllegalArgumentException(command);
            };
        } catch (CommunicationException e) {
            return e.reason() + " " + e.ranks();
        }
    }

    private static String why(Communicator world) {
        try {
            world.check();
            return "no failure";
        } catch (CommunicationException e) {
            return e.getMessage().replace('\n', ' ');
        }
    }

    /** Allocates and writes until it is refused. */
    private static String exhaust(Rank rank) {
        try {
            while (true) {
                rank.allocate(INT32, 5 * COUNT).segment().fill((byte) 1);
            }
        } catch (MusterException e) {
            return e.getMessage();
        }
    }

    private static String loop(Communicator world, Buffer buffer) {
        int expected = sum(world, buffer);
        IO.println("looping");
        int got = expected;
        while (got == expected) {
            got = sum(world, buffer);
        }
        return "wrong sum " + got;
    }

    private static int sum(Communicator world, Buffer buffer) {
        buffer.segment().setAtIndex(JAVA_INT, 0, world.rank() + 1);
        world.allReduce(buffer, buffer, SUM);
        return buffer.segment().getAtIndex(JAVA_INT, 0);
    }
}

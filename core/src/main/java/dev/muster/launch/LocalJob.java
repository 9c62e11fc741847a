package dev.muster.launch;

import dev.muster.Plan;
import dev.muster.internal.rendezvous.DirectoryRendezvousProvider;
import dev.muster.provider.MusterException;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.ObjIntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The processes of one world on this machine. It is what {@code muster run} uses, for an engine that starts its own ranks:
 *
 * {@snippet :
 * if (JoinOptions.defaults().worldSize().isEmpty()) {
 *     try (LocalJob job = LocalJob.of(4, LocalJob.javaCommand(List.of("-Xmx8g"), Main.class, List.of(args))).start()) {
 *         job.await();
 *     }
 * } else {
 *     Muster.join().run(rank -> serve(rank));
 * }
 * }
 *
 * <p>Each process is told its rank and a private place to meet, so {@code Muster.join} needs no options. No process, none
 * of its descendants and none of the job's files outlives {@link #close}, or this JVM, even if that is killed. It needs
 * {@code /bin/sh}. One thread awaits a job, and any may close it.
 */
public final class LocalJob implements AutoCloseable {
    /** More is surely a slip, and would bring the machine down before it failed. */
    private static final int MOST_PROCESSES = 1024;

    private final RankVariables ranks;
    private final JobDirectory directory;
    private final ProcessReaper reaper;
    private final List<Process> processes = new CopyOnWriteArrayList<>();
    private final BlockingQueue<Integer> exited = new LinkedBlockingQueue<>();
    private final Thread shutdownHook = new Thread(this::end, "muster-job-end");
    private int succeeded;
    private @Nullable RankExitException failure;
    private boolean ended;

    private LocalJob(RankVariables ranks, JobDirectory directory, ProcessReaper reaper) {
        this.ranks = ranks;
        this.directory = directory;
        this.reaper = reaper;
    }

    /** Describes a job that runs a command once for each of so many ranks. */
    public static Builder of(int ranks, List<String> command) {
        return new Builder(RankVariables.of(ranks), command);
    }

    /** Describes a job that runs a command for each rank of a plan, or for each process of its pipeline. */
    public static Builder of(Plan plan, List<String> command) {
        return new Builder(RankVariables.of(plan), command);
    }

    /**
     * Returns the command that runs a class on this JVM's Java and libraries. What this JVM has on its module path goes on
     * the class path. Its other options are not passed on.
     */
    public static List<String> javaCommand(List<String> jvmOptions, Class<?> mainClass, List<String> arguments) {
        Stream<String> modules = ModuleLayer.boot().configuration().modules().stream()
                .flatMap(module -> module.reference().location().stream())
                .filter(location -> "file".equals(location.getScheme()))
                .map(location -> Path.of(location).toString())
                .sorted();
        String classPath = Stream.concat(modules, Stream.of(System.getProperty("java.class.path", "")))
                .filter(entry -> !entry.isEmpty())
                .collect(Collectors.joining(File.pathSeparator));
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        return Stream.of(List.of(java), jvmOptions, List.of("-cp", classPath, mainClass.getName()), arguments)
                .flatMap(List::stream)
                .toList();
    }

    /** Returns the process of a rank, for its streams or its id. */
    public Process process(int rank) {
        return processes.get(rank);
    }

    /**
     * Waits until all ranks have succeeded. If one does not, the others are ended.
     *
     * @throws RankExitException for the first rank whose status is not 0
     * @throws CancellationException if the job was closed first, or this JVM is shutting down
     */
    public void await() throws InterruptedException {
        while (failure == null && succeeded < ranks.size()) {
            checkNotEnded();
            int rank = exited.take();
            checkNotEnded();
            int status = process(rank).exitValue();
            if (status == 0) {
                succeeded++;
            } else {
                failure = new RankExitException(rank, ranks.name(rank), status);
                end();
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    private synchronized void start(int rank, ProcessBuilder builder) {
        checkNotEnded();
        try {
            Process process = builder.start();
            processes.add(process);
            reaper.watch(process);
            // Process.onExit would run this in the common pool.
            Thread.ofPlatform().name("muster-job-rank-" + rank).daemon().start(() -> {
                ProcessReaper.awaitExit(process);
                exited.add(rank);
                reaper.release(process);
            });
        } catch (IOException e) {
            throw new MusterException("cannot start rank " + rank + ": " + e.getMessage(), e);
        }
    }

    private synchronized void checkNotEnded() {
        if (ended) {
            throw new CancellationException("the job has been ended");
        }
    }

    private synchronized void end() {
        if (!ended) {
            ended = true;
            reaper.close();
            directory.close();
        }
    }

    /** Ends the processes that still run, waits for that, and removes the job's files. */
    @Override
    public void close() {
        end();
        try {
            Runtime.getRuntime().removeShutdownHook(shutdownHook);
        } catch (IllegalStateException _) {
            // The JVM is shutting down, and the hook has nothing left to do.
        }
    }

    /** The description of a job. Not safe for concurrent use. */
    public static final class Builder {
        private final RankVariables ranks;
        private final List<String> command;
        private final Map<String, String> inherited = new ProcessBuilder().environment();
        private Map<String, String> environment = inherited;
        private boolean bind;
        private ObjIntConsumer<ProcessBuilder> adjustment = (_, _) -> {};

        private Builder(RankVariables ranks, List<String> command) {
            if (ranks.size() < 1 || ranks.size() > MOST_PROCESSES) {
                throw new IllegalArgumentException("cannot start " + ranks.size() + " processes; a job has from 1 to "
                        + MOST_PROCESSES + ", all on this machine");
            }
            if (command.isEmpty()) {
                throw new IllegalArgumentException("the command is empty; give a program and its arguments");
            }
            this.ranks = ranks;
            this.command = List.copyOf(command);
        }

        /** Replaces this process's environment variables as those that the ranks start from. */
        public Builder environment(Map<String, String> variables) {
            environment = Map.copyOf(variables);
            return this;
        }

        /** Binds each process to cores of its own. It needs Linux and {@code taskset}. */
        public Builder bind(boolean bind) {
            this.bind = bind;
            return this;
        }

        /**
         * Changes each rank's process just before it starts. By default all ranks write to this process's output and error,
         * and rank 0 reads its input.
         */
        public Builder adjust(ObjIntConsumer<ProcessBuilder> processOfRank) {
            adjustment = processOfRank;
            return this;
        }

        /**
         * Starts the processes. The caller closes the job.
         *
         * @throws IllegalArgumentException if the program is not there, or there is nowhere to keep the job's files
         */
        public LocalJob start() {
            SearchPath programs = SearchPath.of(environment);
            programs.require(command.getFirst());
            CoreBinding binding = bind ? CoreBinding.ofThisProcess(programs) : null;
            JobDirectory directory = JobDirectory.create(Settings.of(environment));
            LocalJob job;
            try {
                job = new LocalJob(ranks, directory, new ProcessReaper(programs, directory.path()));
            } catch (IOException e) {
                directory.close();
                throw new MusterException("cannot start the shell that watches over the ranks: " + e.getMessage(), e);
            }
            try {
                Runtime.getRuntime().addShutdownHook(job.shutdownHook);
                for (int rank = 0; rank < ranks.size(); rank++) {
                    List<String> bound = binding == null ? List.of() : binding.prefix(rank, ranks.size());
                    List<String> line = Stream.of(job.reaper.prefix(), bound, command)
                            .flatMap(List::stream)
                            .toList();
                    job.start(rank, processOf(rank, line, directory));
                }
                return job;
            } catch (RuntimeException | Error e) {
                job.close();
                throw e;
            }
        }

        private ProcessBuilder processOf(int rank, List<String> line, JobDirectory directory) {
            ProcessBuilder process = new ProcessBuilder(new ArrayList<>(line))
                    .inheritIO()
                    .redirectInput(
                            rank == 0
                                    ? ProcessBuilder.Redirect.INHERIT
                                    : ProcessBuilder.Redirect.from(new File("/dev/null")));
            Map<String, String> variables = process.environment();
            // Only what differs is touched, so that a value which is no text in this locale passes on as its bytes.
            variables.keySet().retainAll(new HashSet<>(environment.keySet()));
            environment.forEach((name, value) -> {
                if (!value.equals(inherited.get(name))) {
                    variables.put(name, value);
                }
            });
            ranks.set(rank, variables);
            variables.put(
                    DirectoryRendezvousProvider.DIRECTORY.variable(),
                    directory.rendezvous().toString());
            variables.put(
                    Setting.SHARED_MEMORY_DIRECTORY.variable(),
                    directory.memory().toString());
            adjustment.accept(process, rank);
            return process;
        }
    }
}

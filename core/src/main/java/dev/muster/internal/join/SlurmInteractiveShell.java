package dev.muster.internal.join;

import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.util.Arrays;
import java.util.Optional;

/**
 * Recognises the shell of {@code srun --pty bash}. It has the variables of task 0 of a step as large as the allocation,
 * but what is typed into it is no rank of that step.
 *
 * <p>The variables alone cannot tell: an {@code srun} typed into that shell passes {@code SLURM_PTY_PORT} on to tasks that
 * are ranks, and so does {@code srun --pty java}. What differs is the program that the task runs.
 */
final class SlurmInteractiveShell {
    private static final Setting<Integer> TASK_PROCESS = Setting.ofInt("SLURM_TASK_PID", 0, Integer.MAX_VALUE);
    private static final String SHELL = ".*/(ba|da|z|k|mk|c|tc|fi|a)?sh[-.\\d]*";
    private static final String RUNS_A_COMMAND = "[^-].*|-[a-z]*c[a-z]*";

    private SlurmInteractiveShell() {}

    static boolean surrounds(Settings settings) {
        return LauncherVariables.text(settings, "SLURM_PTY_PORT").isPresent()
                && settings.get(LauncherVariables.SRUN.rank()).equals(Optional.of(0))
                && settings.get(TASK_PROCESS)
                        .map(SlurmInteractiveShell::isShell)
                        .orElse(true);
    }

    private static boolean isShell(int process) {
        return ProcessHandle.of(process)
                .map(ProcessHandle::info)
                .filter(task -> task.command().orElse("").matches(SHELL))
                .filter(task -> task.arguments().stream()
                        .flatMap(Arrays::stream)
                        .noneMatch(argument -> argument.matches(RUNS_A_COMMAND)))
                .isPresent();
    }
}

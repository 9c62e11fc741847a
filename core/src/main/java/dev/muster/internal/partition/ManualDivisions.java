package dev.muster.internal.partition;

import dev.muster.partition.Division;
import dev.muster.partition.Gpu;
import dev.muster.partition.SmConstraints;
import dev.muster.provider.PlanException;
import dev.muster.provider.PlanException.Problem;
import java.util.ArrayList;
import java.util.List;

/**
 * The checks on the SM divisions that a user listed. Messages count rows from 1, so a row's number is also its
 * division's index.
 */
record ManualDivisions(Gpu gpu, SmConstraints constraints, List<Division> rows) {
    private static final String KEY = "pdmux.manual_divisions";

    void check(int divisionCount) {
        List<Problem> problems = new ArrayList<>();
        if (rows.size() != divisionCount - 2) {
            problems.add(new Problem(
                    KEY,
                    "sm_group_num=" + divisionCount + " needs " + (divisionCount - 2)
                            + " manual_divisions besides the two "
                            + "whole-GPU groups, but there are " + rows.size() + "; change the rows, or set "
                            + "sm_group_num to " + (rows.size() + 2)));
        }
        for (int i = 0; i < rows.size(); i++) {
            Division row = rows.get(i);
            long sms = (long) row.prefillSms() + row.decodeSms();
            if (sms > gpu.smCount()) {
                problems.add(new Problem(
                        KEY + "." + i,
                        describe(i) + " needs " + sms + " SMs, more than " + gpu + " has; take " + (sms - gpu.smCount())
                                + " off, or name the GPU that the rows are for"));
            } else if (row.prefillSms() == 0 || row.decodeSms() == 0) {
                problems.add(new Problem(
                        KEY + "." + i,
                        describe(i) + " leaves one side without SMs; give each at least " + constraints.minimum()
                                + ", as the whole-GPU groups are there already"));
            }
        }
        if (!problems.isEmpty()) {
            throw new PlanException(problems);
        }
    }

    List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        for (int i = 0; i < rows.size(); i++) {
            Division row = rows.get(i);
            if (i > 0) {
                compareWithPrevious(i, warnings);
            }
            int granted = constraints.roundUp(row.prefillSms());
            if (granted != row.prefillSms()) {
                warnings.add(describe(i) + ": the driver will round prefill up to " + granted
                        + " SMs; use a multiple of " + constraints.multiple() + ", at least " + constraints.minimum());
            }
        }
        return warnings;
    }

    private void compareWithPrevious(int index, List<String> warnings) {
        Division previous = rows.get(index - 1);
        Division row = rows.get(index);
        int before = previous.decodeBatchThreshold();
        if (row.decodeBatchThreshold() <= before) {
            warnings.add(describe(index) + ": the threshold "
                    + (row.decodeBatchThreshold() < before ? "falls from " : "stays at ") + before
                    + ", which hides row " + index + "; order the rows by rising threshold");
        } else if (row.decodeSms() < previous.decodeSms()) {
            warnings.add(describe(index) + ": the decode share shrinks from " + previous.decodeSms()
                    + " SMs as the batch grows; a row is [prefill_sm, decode_sm, threshold]");
        }
    }

    private String describe(int index) {
        Division row = rows.get(index);
        return "manual_divisions row " + (index + 1) + " "
                + List.of(row.prefillSms(), row.decodeSms(), row.decodeBatchThreshold());
    }
}

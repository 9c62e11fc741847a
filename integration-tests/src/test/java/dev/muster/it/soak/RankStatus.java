package dev.muster.it.soak;

import dev.muster.collective.CommunicationException.Reason;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/** What a process tells its supervisor. */
sealed interface RankStatus extends Serializable {
    /** It has started, or has closed its rank, and awaits an order. */
    record Ready() implements RankStatus {}

    /** It has completed its workload, in which it was the first member of groups that made so many checked calls. */
    record Completed(long operations, List<Map<Resource, Long>> samples) implements RankStatus {}

    /** Muster threw while the rank was in a phase. */
    record Threw(Reason reason, List<Integer> blamed, Phase phase, String message) implements RankStatus {}

    /** A result was wrong, or something happened that no run allows. */
    record CheckFailed(String description) implements RankStatus {}
}

package dev.muster.it.soak;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.muster.collective.CommunicationException.Reason;
import dev.muster.it.soak.DefectiveBackend.Kind;
import dev.muster.it.soak.SoakRankProcess.Code;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Each check of the soak and the chaos run can fail. */
@EnabledOnOs(OS.LINUX)
class DefectDetectionTest {
    private static final Duration DEADLINE = Duration.ofSeconds(4);

    @Tag("thorough")
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            FLIPPED_BIT     | 30 | wrong copy of element
            HOLLOW_BARRIER  | 30 | a barrier ended before
            ENDLESS_BARRIER |  4 | hang: no rank got on, DefectiveBackend.hang
            LITTER          | 30 | left in shared memory
            LEAKS           | 30 | leak:, HEAP_KIB, RESIDENT_KIB, MAPPINGS, DESCRIPTORS, THREADS, SHARED_FILES
            """)
    void theSoakNotices(Kind defect, int patienceSeconds, String complaints) {
        Conditions conditions = new Conditions(2, 1, Duration.ofSeconds(patienceSeconds), defect);

        assertThatExceptionOfType(AssertionError.class)
                .isThrownBy(() -> Soak.run(conditions, 600, 8, _ -> Code.QUICK))
                .withMessageContainingAll(complaints.split(", "));
    }

    @Test
    @Tag("thorough")
    void theChaosRunNoticesASurvivorThatNeverThrows() {
        Conditions conditions = new Conditions(2, 1, DEADLINE, Kind.STUCK_SURVIVOR);
        // A kill may miss its aim, and a survivor that is not in a call is not stuck.
        List<Phase> aims = Collections.nCopies(20, Phase.CALLING_IN_PAIR);

        assertThatExceptionOfType(AssertionError.class)
                .isThrownBy(() -> ChaosRun.run(conditions, DEADLINE, aims, _ -> {}))
                .withMessageContainingAll("hang: a survivor had not thrown", "DefectiveBackend.hang");
    }

    @ParameterizedTest
    @CsvSource({
        "PEER_DIED, 2, CALLING",
        "TIMEOUT, 1, CALLING",
        "TIMEOUT, 1, CALLING_IN_PAIR",
        "TIMEOUT, 1, FORMING",
        "MISMATCH, 1, JOINING",
        "BACKEND, 1, FORMING"
    })
    void aFailureThatTheKillDoesNotExplainIsRefused(Reason reason, int blamed, Phase phase) {
        assertThatExceptionOfType(AssertionError.class)
                .isThrownBy(killOfRankOne(reason, blamed, phase)::check)
                .withMessageContaining("wrong failure");
    }

    @ParameterizedTest
    @CsvSource({"PEER_DIED, 1, CALLING", "PEER_CLOSED, 2, CALLING", "TIMEOUT, 1, JOINING"})
    void aFailureThatTheKillExplainsIsAccepted(Reason reason, int blamed, Phase phase) {
        assertThatNoException().isThrownBy(killOfRankOne(reason, blamed, phase)::check);
    }

    @ParameterizedTest
    @EnumSource
    void aGaugeThatKeepsRisingIsALeak(Resource rising) {
        List<Map<Resource, Long>> samples = LongStream.range(0, 8)
                .mapToObj(sample -> Stream.of(Resource.values())
                        .collect(toMap(
                                resource -> resource,
                                resource -> resource == rising ? sample * (resource.slack() + 1) : 0)))
                .toList();

        assertThatExceptionOfType(AssertionError.class)
                .isThrownBy(() -> Trend.checkFlat(samples))
                .withMessageStartingWith("leak: " + rising);
    }

    private static Kill killOfRankOne(Reason reason, int blamed, Phase phase) {
        RankStatus.Threw threw = new RankStatus.Threw(reason, List.of(blamed), phase, "");
        return new Kill(1, phase, List.of(new Kill.Reaction(threw, Duration.ZERO)));
    }
}

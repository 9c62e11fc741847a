package dev.muster.cli.internal.rehearse;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("thorough")
class LargeRehearsalTest {
    @Test
    void aThousandRanksPassAsThreads() throws IOException {
        RehearsalOutcome run = RehearsalOutcome.of(RehearsalOutcome.example("ranks-1024.yaml"), "--threads", "--json");

        assertThat(run.status()).as(run.err()).isZero();
        JsonNode result = run.json();
        assertThat(result.get("ok").asBoolean()).isTrue();
        assertThat(result.at("/groups/dense.tp/size").asInt()).isEqualTo(1024);
    }
}

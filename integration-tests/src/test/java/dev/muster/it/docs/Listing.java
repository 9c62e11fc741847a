package dev.muster.it.docs;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.yaml.snakeyaml.Yaml;

/**
 * {@code commands.yaml}, which says of each command in the manual when it runs, or why it cannot.
 *
 * @param plain the commands of every build, each with the pieces of text that it must print
 * @param thorough likewise, those that take longer
 * @param never the others, by reason
 */
record Listing(Map<String, List<String>> plain, Map<String, List<String>> thorough, Map<String, List<String>> never) {
    static Listing read() throws IOException {
        try (InputStream in = Listing.class.getResourceAsStream("commands.yaml")) {
            return new ObjectMapper().convertValue(new Yaml().load(in), Listing.class);
        }
    }

    Stream<String> commands() {
        return Stream.concat(
                Stream.of(plain, thorough).flatMap(run -> run.keySet().stream()),
                never.values().stream().flatMap(List::stream));
    }
}

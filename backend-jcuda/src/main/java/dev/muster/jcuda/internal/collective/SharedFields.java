package dev.muster.jcuda.internal.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.collective.GroupContext;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A few fields of text that members trade. */
record SharedFields(List<String> fields) {
    /** Gives every member every member's fields, in group order. Only the last field may hold a line break. */
    static List<SharedFields> share(GroupContext group, Object... fields) {
        String text = Stream.of(fields).map(Object::toString).collect(Collectors.joining("\n"));
        return group.share(text.getBytes(UTF_8)).stream()
                .map(bytes -> new SharedFields(List.of(new String(bytes, UTF_8).split("\n", fields.length))))
                .toList();
    }

    String text(int index) {
        return fields.get(index);
    }

    long number(int index) {
        return Long.parseLong(fields.get(index));
    }
}

package dev.muster.it.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.jcuda.internal.driver.GreenContextQuery;
import dev.muster.panama.internal.bindings.CUdevResource_st;
import dev.muster.panama.internal.bindings.CUdevSmResource_st;
import dev.muster.panama.internal.bindings.Cuda;
import dev.muster.panama.internal.bindings.Green;
import dev.muster.panama.internal.bindings.Nccl;
import dev.muster.panama.internal.bindings.ncclConfig_t;
import dev.muster.panama.internal.bindings.ncclUniqueId;
import dev.muster.panama.internal.nccl.NcclLibrary;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Writes what the generated bindings say of constants, layouts and signatures as C++ assertions, for a compiler to
 * check against the headers. It needs both libraries loaded, so it is a program of its own.
 */
final class BindingClaims {
    static final List<Class<?>> BINDINGS = List.of(Cuda.class, Green.class, Nccl.class);

    /** Gives a function a string of its result and parameters: a letter for the kind of each, and its size. */
    private static final String PRELUDE = """
            #include <cstddef>
            #include <string>
            #include <type_traits>
            template <class T> constexpr std::string shape() {
              char kind = std::is_pointer_v<T> ? 'p' : std::is_class_v<T> ? 's' : std::is_floating_point_v<T> ? 'f' : 'i';
              return {kind, char('0' + sizeof(T) / 100), char('0' + sizeof(T) / 10 % 10), char('0' + sizeof(T) % 10)};
            }
            template <class R, class... A> constexpr bool has_shape(R (*)(A...), const char* claimed) {
              return (shape<R>() + ... + shape<A>()) == claimed;
            }
            constexpr ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
            """;

    private final List<String> lines = new ArrayList<>(List.of(PRELUDE));

    private BindingClaims() {}

    public static void main(String[] file) throws Exception {
        BindingClaims claims = new BindingClaims();
        for (Class<?> bindings : BINDINGS) {
            claims.constants(bindings);
            claims.functions(bindings);
        }
        claims.layout("ncclUniqueId", ncclUniqueId.layout());
        claims.layout("ncclConfig_t", ncclConfig_t.layout());
        claims.layout("CUdevSmResource_st", CUdevSmResource_st.layout());
        claims.layout("CUdevResource_st", CUdevResource_st.layout());
        claims.claim("offsetof(CUdevResource_st, sm) == " + CUdevResource_st.sm$offset());
        claims.claim("sizeof(CUdevResource) == " + GreenContextQuery.RESOURCE_BYTES);
        claims.claim("offsetof(CUdevResource, sm.smCount) == " + GreenContextQuery.SM_COUNT_OFFSET);
        claims.config();
        Files.write(Path.of(file[0]), claims.lines);
    }

    private void claim(String truth) {
        lines.add("static_assert(" + truth + ");");
    }

    /** The version is left out, since a later patch release may be installed. */
    private void constants(Class<?> bindings) throws ReflectiveOperationException {
        for (Method method : bindings.getDeclaredMethods()) {
            if (method.getParameterCount() == 0
                    && method.getReturnType() == int.class
                    && !method.getName().equals("NCCL_VERSION_CODE")) {
                claim("int(" + method.getName() + ") == " + method.invoke(null));
            }
        }
    }

    /** Reading a descriptor also links its function. Those declared without parameters have theirs by another name. */
    private void functions(Class<?> bindings) throws ReflectiveOperationException {
        for (Class<?> function : bindings.getDeclaredClasses()) {
            Field field = Stream.of(function.getDeclaredFields())
                    .filter(each -> each.getName().endsWith("DESC"))
                    .findFirst()
                    .orElseThrow();
            field.setAccessible(true);
            FunctionDescriptor descriptor = (FunctionDescriptor) field.get(null);
            String shapes = Stream.concat(descriptor.returnLayout().stream(), descriptor.argumentLayouts().stream())
                    .map(BindingClaims::shape)
                    .collect(Collectors.joining());
            claim("has_shape(" + function.getSimpleName() + ", \"" + shapes + "\")");
        }
    }

    private static String shape(MemoryLayout layout) {
        char kind = switch (layout) {
            case AddressLayout _ -> 'p';
            case ValueLayout.OfFloat _, ValueLayout.OfDouble _ -> 'f';
            case ValueLayout _ -> 'i';
            default -> 's';
        };
        return "%c%03d".formatted(kind, layout.byteSize());
    }

    private void layout(String type, GroupLayout layout) {
        claim("sizeof(%s) == %d && alignof(%1$s) == %d".formatted(type, layout.byteSize(), layout.byteAlignment()));
        for (String member : members(layout)) {
            PathElement path = PathElement.groupElement(member);
            claim("offsetof(%s, %s) == %d && sizeof(%1$s::%2$s) == %d"
                    .formatted(
                            type,
                            member,
                            layout.byteOffset(path),
                            layout.select(path).byteSize()));
        }
    }

    /** An anonymous union has a name only in Java. */
    private static List<String> members(GroupLayout layout) {
        return layout.memberLayouts().stream()
                .flatMap(member -> member.name().stream())
                .filter(name -> !name.startsWith("$"))
                .toList();
    }

    private void config() {
        MemorySegment config = NcclLibrary.config(Arena.ofAuto());
        for (String member : members(ncclConfig_t.layout())) {
            PathElement path = PathElement.groupElement(member);
            long offset = ncclConfig_t.layout().byteOffset(path);
            if (member.equals("blocking")) {
                claim(config.get(JAVA_INT, offset) + " == 1");
            } else if (member.equals("version")) {
                claim("config.version / 100 == " + config.get(JAVA_INT, offset) / 100);
            } else if (ncclConfig_t.layout().select(path).byteSize() == Integer.BYTES) {
                claim("int(config." + member + ") == " + config.get(JAVA_INT, offset));
            } else {
                claim("config." + member + " == " + config.get(JAVA_LONG, offset));
            }
        }
    }
}

package dev.muster.guice;

import com.google.inject.BindingAnnotation;
import dev.muster.Communicator;
import dev.muster.mapping.Axis;
import dev.muster.memory.MemoryKind;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Says which of a rank's groups an injected {@link Communicator} belongs to. {@link MusterModule} binds them all. */
@BindingAnnotation
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.PARAMETER, ElementType.METHOD})
public @interface Group {
    /** Returns the axis that the group lies along. */
    Axis value();

    /** Returns the kind of memory that the communicator moves. */
    MemoryKind kind() default MemoryKind.HOST;
}

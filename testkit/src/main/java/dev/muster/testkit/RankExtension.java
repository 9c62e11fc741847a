package dev.muster.testkit;

import dev.muster.JoinOptions;
import dev.muster.Muster;
import dev.muster.Rank;
import dev.muster.RankFailedException;
import dev.muster.Simulation;
import dev.muster.testkit.internal.deadlock.DeadlockDetector;
import dev.muster.testkit.internal.fault.RankFaultState;
import java.lang.reflect.Method;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;

/** Runs a {@link RankTest}. */
final class RankExtension implements InvocationInterceptor, ParameterResolver {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Rank.class
                && parameter.getDeclaringExecutable().equals(context.getRequiredTestMethod());
    }

    /** JUnit resolves parameters once, and each rank then puts itself in. */
    @Override
    public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return null;
    }

    @Override
    public void interceptTestMethod(
            Invocation<@Nullable Void> invocation, ReflectiveInvocationContext<Method> test, ExtensionContext context)
            throws Throwable {
        invocation.skip();
        RankTest annotation = AnnotationSupport.findAnnotation(test.getExecutable(), RankTest.class)
                .orElseThrow();
        DeadlockDetector detector = new DeadlockDetector();
        JoinOptions.Builder options = JoinOptions.builder().timeout(TIMEOUT);
        if (annotation.detectDeadlocks()) {
            options.provider(detector);
        }
        if (!annotation.options().isEmpty()) {
            addOptions(annotation.options(), context, options);
        }
        Simulation simulation = simulation(annotation, test.getTargetClass()).with(options.build());
        try {
            if (annotation.detectDeadlocks()) {
                detector.run(simulation, rank -> invoke(test, rank));
            } else {
                simulation.run(rank -> invoke(test, rank));
            }
        } catch (RankFailedException e) {
            // Unwrapped, so that JUnit and IDEs still know a failed assumption or comparison for what it is.
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            cause.addSuppressed(new FirstFailure(e.worldRank()));
            throw cause;
        }
    }

    private static void invoke(ReflectiveInvocationContext<Method> test, Rank rank) {
        Method method = test.getExecutable();
        Object[] arguments = test.getArguments().toArray();
        for (int i = 0; i < arguments.length; i++) {
            if (method.getParameterTypes()[i] == Rank.class) {
                arguments[i] = rank;
            }
        }
        RankFaultState faultState = RankFaultState.of(rank.context());
        try {
            ReflectionSupport.invokeMethod(method, test.getTarget().orElseThrow(), arguments);
        } catch (Throwable e) {
            if (!faultState.isKilled()) {
                throw e;
            }
        }
    }

    /** The method may belong to a class that encloses a nested test. */
    private static void addOptions(String name, ExtensionContext context, JoinOptions.Builder options) {
        List<Object> instances = context.getRequiredTestInstances().getAllInstances();
        for (Object instance : instances.reversed()) {
            var method = ReflectionSupport.findMethod(instance.getClass(), name, JoinOptions.Builder.class);
            if (method.isPresent()) {
                ReflectionSupport.invokeMethod(method.get(), instance, options);
                return;
            }
        }
        throw new ExtensionConfigurationException(
                "@RankTest has options = \"%s\", but %s has no method %s(JoinOptions.Builder)"
                        .formatted(name, context.getRequiredTestClass().getName(), name));
    }

    private static Simulation simulation(RankTest annotation, Class<?> testClass) {
        List<String> files = List.of(annotation.deployment());
        if (files.isEmpty() ? annotation.ranks() < 1 : annotation.ranks() != 0) {
            throw new ExtensionConfigurationException("@RankTest has ranks = " + annotation.ranks()
                    + " and deployment = " + files + "; give either 1 or more ranks, or a deployment");
        }
        return files.isEmpty()
                ? Simulation.of(annotation.ranks())
                : Simulation.of(Muster.plan(Stream.of(annotation.deployment())
                        .map(file -> find(file, testClass))
                        .toArray(Path[]::new)));
    }

    private static Path find(String file, Class<?> testClass) {
        URL resource = testClass.getResource(file);
        if (resource != null && resource.getProtocol().equals("file")) {
            try {
                return Path.of(resource.toURI());
            } catch (URISyntaxException e) {
                throw new ExtensionConfigurationException("cannot read the deployment " + resource, e);
            }
        }
        Path path = Path.of(file);
        if (!Files.exists(path)) {
            throw new ExtensionConfigurationException(
                    "@RankTest finds no deployment '%s': it is neither an unpacked resource of %s nor the file %s"
                            .formatted(file, testClass.getName(), path.toAbsolutePath()));
        }
        return path;
    }

    /** A note on a rank's own exception. */
    private static final class FirstFailure extends Exception {
        private static final long serialVersionUID = 1;

        FirstFailure(int rank) {
            super("rank " + rank + " failed first", null, false, false);
        }
    }
}

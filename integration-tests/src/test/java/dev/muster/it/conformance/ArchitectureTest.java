package dev.muster.it.conformance;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.JavaStaticInitializer;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.muster.JoinOptions;
import java.io.ObjectInput;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** What may depend on what, and what a library must leave to the program that it is a guest in. */
class ArchitectureTest {
    private static final JavaClasses MUSTER = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .withImportOption(location -> !location.contains("/dev/muster/fixtures/"))
            .importPackages("dev.muster");

    /** A class's module is the folder that it was built in, so a new package or backend needs no entry here. */
    private static final Pattern MODULE_FOLDER = Pattern.compile("^.*/([^/]+)/target/");

    private static final DescribedPredicate<JavaClass> API = in("api");
    private static final DescribedPredicate<JavaClass> CORE = in("core");
    private static final DescribedPredicate<JavaClass> CLI = in("cli");
    private static final DescribedPredicate<JavaClass> OURS = resideInAPackage("dev.muster..");
    private static final DescribedPredicate<JavaClass> CUDA_RUNTIME = in("cuda-runtime");
    private static final DescribedPredicate<JavaClass> BACKEND_SUPPORT =
            resideInAPackage("dev.muster.internal.backend");

    private static DescribedPredicate<JavaClass> in(String module) {
        return describe("are in " + module, type -> moduleOf(type).equals(module));
    }

    private static String moduleOf(JavaClass type) {
        return type.getBaseComponentType()
                .getSource()
                .map(source -> MODULE_FOLDER.matcher(source.getUri().toString()))
                .filter(Matcher::find)
                .map(folder -> folder.group(1))
                .orElse("");
    }

    private static Set<String> modules() {
        return MUSTER.stream().map(ArchitectureTest::moduleOf).collect(Collectors.toSet());
    }

    @Test
    void everyClassIsKnownToBeInAModule() {
        assertThat(modules())
                .contains("api", "core", "backend-cpu-sim", "cuda-runtime", "testkit", "cli")
                .doesNotContain("");
    }

    @Test
    void theApiDependsOnTheJdkAndJSpecifyAlone() {
        classes()
                .that(API)
                .should()
                .onlyDependOnClassesThat(API.or(resideInAnyPackage("java..", "org.jspecify..")))
                .check(MUSTER);
    }

    @Test
    void coreNamesNoBackend() {
        noClasses()
                .that(CORE)
                .should()
                .dependOnClassesThat(OURS.and(not(CORE.or(API))))
                .check(MUSTER);
    }

    @Test
    void aBackendNamesNeitherCoreNorAnotherBackend() {
        modules().stream()
                .filter(module -> module.startsWith("backend-"))
                .forEach(backend -> noClasses()
                        .that(in(backend))
                        .should()
                        .dependOnClassesThat(OURS.and(not(in(backend).or(API).or(CUDA_RUNTIME))))
                        .check(MUSTER));
    }

    @Test
    void noModuleUsesTheInternalsOfAnother() {
        modules()
                .forEach(module -> noClasses()
                        .that(in(module))
                        .should()
                        .dependOnClassesThat(resideInAPackage("..internal..")
                                .and(not(in(module)
                                        .or(CUDA_RUNTIME)
                                        .or(BACKEND_SUPPORT)
                                        .or(exportedTo(module)))))
                        .check(MUSTER));
    }

    private static DescribedPredicate<JavaClass> exportedTo(String module) {
        return switch (module) {
            case "core" -> resideInAnyPackage("dev.muster.internal.limits", "dev.muster.internal.memory");
            case "backend-cpu-sim", "cuda-runtime" -> resideInAPackage("dev.muster.internal.memory");
            default -> DescribedPredicate.alwaysFalse();
        };
    }

    @Test
    void theCudaRuntimeNamesOnlyTheApi() {
        noClasses()
                .that(CUDA_RUNTIME)
                .should()
                .dependOnClassesThat(OURS.and(not(CUDA_RUNTIME.or(API))))
                .check(MUSTER);
    }

    @Test
    void onlyTheGpuBackendsBuildOnTheCudaRuntime() {
        noClasses()
                .that(not(CUDA_RUNTIME.or(in("backend-jcuda")).or(in("backend-panama"))))
                .should()
                .dependOnClassesThat(CUDA_RUNTIME)
                .check(MUSTER);
    }

    @Test
    void staticFieldsAreFinalAndOfNoMutableType() {
        fields().that()
                .areStatic()
                .and()
                .doNotHaveModifier(JavaModifier.SYNTHETIC)
                // jextract keeps the dimensions of C arrays in arrays.
                .and()
                .areDeclaredInClassesThat(not(resideInAPackage("..internal.bindings")))
                // Stateless kernels, each defined at first use: like the JVM's own classes, nothing a world can see.
                .and()
                .areDeclaredInClassesThat(not(JavaClass.Predicates.simpleName("KernelCache")))
                .should()
                .beFinal()
                .andShould()
                .notHaveRawType(describe(
                        "an array, an atomic or a thread-local",
                        type -> type.isArray()
                                || type.getPackageName().equals("java.util.concurrent.atomic")
                                || type.isAssignableTo(ThreadLocal.class)))
                .check(MUSTER);
    }

    @Test
    void noStaticInitializerMakesAMutableCollection() {
        noClasses()
                .that()
                // Its map holds classes, each defined at first use, and no data.
                .doNotHaveFullyQualifiedName("dev.muster.cpu.internal.scan.VectorMatrixOperations")
                // Its queue holds the kernels that wait to be warmed up.
                .and()
                .doNotHaveFullyQualifiedName("dev.muster.cpu.internal.reduce.KernelCache")
                // The primary context of a GPU is the process's: a free in it waits for the kernels of every world.
                .and()
                .doNotHaveFullyQualifiedName("dev.muster.cuda.internal.SharedGpu")
                .should()
                .callConstructorWhere(describe(
                        "a static initializer makes a collection",
                        call -> call.getOrigin() instanceof JavaStaticInitializer
                                && (call.getTargetOwner().isAssignableTo(Collection.class)
                                        || call.getTargetOwner().isAssignableTo(Map.class))))
                .check(MUSTER);
    }

    @Test
    void onlyJoinOptionsAndTheCommandReadTheEnvironment() {
        noClasses()
                .that(not(CLI.or(JavaClass.Predicates.belongTo(JavaClass.Predicates.equivalentTo(JoinOptions.class)))))
                .should()
                .accessTargetWhere(uses(System.class, "getenv"))
                .check(MUSTER);
    }

    @Test
    void theLibraryNeverEndsTheJvm() {
        noClasses()
                .that(not(CLI))
                .should()
                .accessTargetWhere(uses(System.class, "exit").or(uses(Runtime.class, "exit|halt")))
                .check(MUSTER);
    }

    @Test
    void nothingDeserialisesJavaObjects() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .areAssignableTo(ObjectInput.class)
                .check(MUSTER);
    }

    @Test
    void theLibraryLeavesTheCommonPoolAlone() {
        noClasses()
                .that(not(CLI))
                .should()
                .accessTargetWhere(uses(ForkJoinPool.class, "commonPool")
                        .or(uses(ForkJoinTask.class, "fork"))
                        .or(uses(CompletableFuture.class, ".*Async|orTimeout|completeOnTimeout|delayedExecutor"))
                        .or(describe(
                                "the JDK is asked to work in parallel",
                                access ->
                                        access.getTargetOwner().getPackageName().startsWith("java.util")
                                                && access.getName().startsWith("parallel"))))
                .check(MUSTER);
    }

    private static DescribedPredicate<JavaAccess<?>> uses(Class<?> owner, String names) {
        return describe(
                "the target is " + owner.getSimpleName() + "." + names,
                access -> access.getTargetOwner().isAssignableTo(owner)
                        && access.getName().matches(names));
    }
}

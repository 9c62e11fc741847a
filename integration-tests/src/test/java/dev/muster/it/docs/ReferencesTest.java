package dev.muster.it.docs;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the manual links to and names exists. */
class ReferencesTest {
    private static final Pattern VARIABLE = Pattern.compile("MUSTER_[A-Z_]+");

    static Stream<Page> pages() {
        return Checkout.pages();
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksResolve(Page page) {
        assertThat(page.links().map(URI::create).filter(link -> !link.isAbsolute()))
                .allSatisfy(link -> {
                    Path target =
                            link.getPath().isEmpty() ? page.file() : page.file().resolveSibling(link.getPath());
                    assertThat(target).exists();
                    if (link.getFragment() != null) {
                        assertThat(Page.read(target).anchors()).contains(link.getFragment());
                    }
                });
    }

    @Test
    void theReadmeLinksToEveryPageAndExample() {
        List<String> files = Checkout.files("{docs/*.md,examples/*.yaml,examples/*/pom.xml}")
                .map(file -> file.endsWith("pom.xml") ? file.getParent() : file)
                .map(file -> Checkout.ROOT.relativize(file).toString())
                .toList();

        assertThat(Checkout.page("README.md").links()).containsAll(files);
    }

    @Test
    void theTableOfNamesHasOnlyNamesOfTheApi() {
        assertThat(Checkout.page("docs/names.md").inlineCodeInColumn("Muster"))
                .isNotEmpty()
                .filteredOn(name -> !Api.has(name))
                .isEmpty();
    }

    @ParameterizedTest
    @MethodSource("pages")
    void membersOfTheApiExist(Page page) {
        assertThat(page.inlineCode()
                        .filter(name -> name.matches("[A-Z]\\w+\\.[\\w.]+(\\(.*)?"))
                        .filter(name -> Api.owns(name) && !Api.has(name)))
                .isEmpty();
    }

    @Test
    void aNameThatIsWrongOrInternalIsNotOfTheApi() {
        assertThat(List.of("Plan.Builder.size(axis, n)", "Communicator.allReduce", "Axis.MOE_EP"))
                .allMatch(Api::has);
        assertThat(List.of("Plan.Builder.sizes", "Plan.size", "Axis.MOE_CP", "PlanDigest", "Dispatcher"))
                .noneMatch(Api::has);
    }

    @ParameterizedTest
    @MethodSource("pages")
    void commandsAndFilesInSentencesExist(Page page) {
        assertThat(page.inlineCode().filter(code -> code.matches("(\\./)?muster .*")))
                .allSatisfy(code -> MusterSyntax.checkNames(Command.words(code)));
        assertThat(page.inlineCode()
                        .flatMap(code -> Command.words(code).stream())
                        .filter(Command::isInTheCheckout)
                        .filter(path -> !Files.exists(Checkout.ROOT.resolve(path))))
                .isEmpty();
    }

    @Test
    void variablesOccurInTheCode() {
        Set<String> known = variables("{*/src/main/**.java,scripts/*}");

        assertThat(variables(Checkout.MANUAL))
                .isNotEmpty()
                .filteredOn(variable -> !known.contains(variable))
                .isEmpty();
    }

    private static Set<String> variables(String glob) {
        return VARIABLE.matcher(Checkout.text(glob))
                .results()
                .map(MatchResult::group)
                .collect(Collectors.toSet());
    }
}

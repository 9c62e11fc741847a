package dev.muster;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Formatter;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Collects the warnings that Muster logs during a test, in place of printing them. */
final class LoggedWarnings implements BeforeEachCallback, AfterEachCallback {
    private final Logger logger = Logger.getLogger("dev.muster");
    private final Formatter formatter = new SimpleFormatter();
    private final List<String> messages = new CopyOnWriteArrayList<>();

    List<String> messages() {
        return messages;
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        logger.setFilter(record -> {
            if (record.getLevel().equals(Level.WARNING)) {
                messages.add(formatter.formatMessage(record));
            }
            return false;
        });
    }

    @Override
    public void afterEach(ExtensionContext context) {
        logger.setFilter(null);
    }
}

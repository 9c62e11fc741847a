package dev.muster.cpu.internal.tcp;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.muster.collective.GroupContext;
import dev.muster.provider.Availability;
import dev.muster.provider.Setting;
import dev.muster.provider.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Chooses the one address on which a member listens. */
final class ListenAddress {
    static final Setting<String> CHOSEN = Setting.ofString("MUSTER_TCP_ADDRESS");
    static final String REMEDY = "set " + CHOSEN + " to an interface or an address that the other hosts can reach";

    private static final Setting<String> MASTER = Setting.ofString("MASTER_ADDR");
    private static final Comparator<InetAddress> PREFERENCE = Comparator.comparing(InetAddress::isLinkLocalAddress)
            .thenComparing(address -> address instanceof Inet6Address);

    /** Any will do: connecting a datagram socket looks up a route, and sends nothing. */
    private static final int SOME_PORT = 9;

    private ListenAddress() {}

    static Availability probe(Settings settings) {
        try {
            return Availability.available(chosen(settings)
                            .map(address -> "listens on " + address.getHostAddress())
                            .orElse("listens on loopback within a host, and across hosts on the address that routes to "
                                    + MASTER + " unless " + CHOSEN + " is set")
                    + (settings.get(Setting.SECRET).isPresent() ? "" : "; " + Setting.SECRET + " is not set"));
        } catch (IOException e) {
            return Availability.unavailable(String.valueOf(e.getMessage()), REMEDY);
        }
    }

    /** Returns this member's address. All members call it together, since it depends on where the others are. */
    static InetAddress choose(GroupContext group) throws IOException {
        List<InetAddress> own = ofThisHost();
        Set<String> ownNames = own.stream().map(ListenAddress::name).collect(Collectors.toSet());
        // Members with the very same addresses are on one host, whatever its name.
        List<Set<String>> otherHosts = group.share(String.join(" ", ownNames).getBytes(US_ASCII)).stream()
                .map(names -> Set.of(new String(names, US_ASCII).split(" ", -1)))
                .filter(names -> !names.equals(ownNames))
                .toList();
        Settings settings = group.owner().settings();
        Optional<InetAddress> chosen = chosen(settings);
        if (chosen.isPresent() || otherHosts.isEmpty()) {
            return chosen.orElseGet(InetAddress::getLoopbackAddress);
        }
        // An address that another host has too, as with loopback and a container bridge, would lead it to itself.
        return Stream.concat(settings.get(MASTER).flatMap(ListenAddress::towards).stream(), own.stream())
                .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                .filter(address -> otherHosts.stream().noneMatch(names -> names.contains(name(address))))
                .findFirst()
                .orElseThrow(() -> new IOException("this host has no address of its own"));
    }

    private static Optional<InetAddress> chosen(Settings settings) throws IOException {
        Optional<String> name = settings.get(CHOSEN);
        if (name.isEmpty()) {
            return Optional.empty();
        }
        NetworkInterface card = NetworkInterface.getByName(name.get());
        Stream<InetAddress> meant =
                card != null ? card.inetAddresses() : Stream.of(name.get()).flatMap(ListenAddress::literal);
        List<InetAddress> own = ofThisHost();
        return Optional.of(meant.filter(address -> address.isLoopbackAddress() || own.contains(address))
                .min(PREFERENCE)
                .orElseThrow(() -> new IOException(CHOSEN + " is '" + name.get() + "', but this host has "
                        + own.stream().map(InetAddress::getHostAddress).toList())));
    }

    private static Stream<InetAddress> literal(String text) {
        try {
            return Stream.of(InetAddress.ofLiteral(text));
        } catch (IllegalArgumentException _) {
            return Stream.empty();
        }
    }

    private static List<InetAddress> ofThisHost() throws IOException {
        List<InetAddress> addresses = new ArrayList<>();
        for (NetworkInterface card : NetworkInterface.networkInterfaces()
                .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
                .toList()) {
            if (card.isUp()) {
                card.inetAddresses().forEach(addresses::add);
            }
        }
        addresses.sort(PREFERENCE);
        return addresses;
    }

    private static Optional<InetAddress> towards(String host) {
        try (DatagramSocket socket = new DatagramSocket(null)) {
            socket.connect(InetAddress.getAllByName(host)[0], SOME_PORT);
            return Optional.of(socket.getLocalAddress()).filter(address -> !address.isAnyLocalAddress());
        } catch (IOException | UncheckedIOException _) {
            return Optional.empty();
        }
    }

    private static String name(InetAddress address) {
        return HexFormat.of().formatHex(address.getAddress());
    }
}

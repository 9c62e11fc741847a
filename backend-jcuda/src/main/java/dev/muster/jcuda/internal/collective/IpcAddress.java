package dev.muster.jcuda.internal.collective;

/**
 * An address as it travels between members. Only a whole allocation has a handle, and it is mapped at another address in
 * each process.
 */
record IpcAddress(long base, long offset, String handle) {
    static IpcAddress parse(String text) {
        String[] fields = text.split(" ", -1);
        return new IpcAddress(Long.parseLong(fields[0]), Long.parseLong(fields[1]), fields[2]);
    }

    String text() {
        return base + " " + offset + " " + handle;
    }
}

package dev.muster.it.soak;

/** What a rank is busy with. */
enum Phase {
    IDLE,
    JOINING,
    FORMING,
    CALLING,
    CLOSING
}

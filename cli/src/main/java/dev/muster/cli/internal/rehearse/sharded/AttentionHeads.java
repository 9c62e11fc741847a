package dev.muster.cli.internal.rehearse.sharded;

import java.util.OptionalInt;

/**
 * The heads of an attention layer, over all tp ranks.
 *
 * @param size the elements in a head
 * @param window the most tokens that a token attends to, itself included
 */
record AttentionHeads(int query, int kv, int size, OptionalInt window) {}

package dev.muster.cli.internal.rehearse.sharded;

import dev.muster.mapping.Axis;

/**
 * One rank's share of a decoder layer: two halves that each start with their norm, and get a residual around them.
 *
 * @param mixer the half that mixes tokens, which {@code attention.tp} divides
 * @param axis the axis in whose layout the feed-forward half takes its rows
 */
record ShardedBlock(ShardedLayer mixer, Axis axis, ShardedLayer feedForward) {}

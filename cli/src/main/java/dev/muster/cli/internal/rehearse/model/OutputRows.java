package dev.muster.cli.internal.rehearse.model;

/** A run of the rows that a model gave for one replica's part of a batch. */
@SuppressWarnings("ArrayRecordComponent") // Handed over once, and never compared.
public record OutputRows(RequestBatch batch, int replica, int first, float[] values) {}

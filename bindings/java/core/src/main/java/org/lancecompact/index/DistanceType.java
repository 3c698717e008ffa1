package org.lancecompact.index;

/** How a vector index measures distance. Hamming is for vectors of bytes, and the others for floats. */
public enum DistanceType {
  L2,
  Cosine,
  Dot,
  Hamming
}

package org.lancecompact.index.vector;

import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.index.DistanceType;

/** The stages of a vector index, which decide its type: partitions, then a graph or not, then a quantiser or not. */
public final class VectorIndexParams {
  private final DistanceType distanceType;
  private final IvfBuildParams ivf;
  private final HnswBuildParams hnsw;
  private final PQBuildParams pq;
  private final SQBuildParams sq;
  private final RQBuildParams rq;

  private VectorIndexParams(Builder builder) {
    distanceType = builder.distanceType;
    ivf = builder.ivf;
    hnsw = builder.hnsw;
    pq = builder.pq;
    sq = builder.sq;
    rq = builder.rq;
  }

  private static IvfBuildParams partitions(int count) {
    return new IvfBuildParams.Builder().setNumPartitions(count).build();
  }

  public static VectorIndexParams ivfFlat(int numPartitions, DistanceType distance) {
    return new Builder(partitions(numPartitions)).setDistanceType(distance).build();
  }

  public static VectorIndexParams ivfPq(
      int numPartitions, int numBits, int numSubVectors, DistanceType distance, int maxIters) {
    PQBuildParams pq =
        new PQBuildParams.Builder().setNumBits(numBits).setNumSubVectors(numSubVectors).setMaxIters(maxIters).build();
    return withIvfPqParams(distance, partitions(numPartitions), pq);
  }

  public static VectorIndexParams ivfRq(int numPartitions, byte numBits, DistanceType distance) {
    return withIvfRqParams(
        distance, partitions(numPartitions), new RQBuildParams.Builder().setNumBits(numBits).build());
  }

  public static VectorIndexParams withIvfPqParams(DistanceType distance, IvfBuildParams ivf, PQBuildParams pq) {
    return new Builder(ivf).setDistanceType(distance).setPqParams(pq).build();
  }

  public static VectorIndexParams withIvfRqParams(DistanceType distance, IvfBuildParams ivf, RQBuildParams rq) {
    return new Builder(ivf).setDistanceType(distance).setRqParams(rq).build();
  }

  public static VectorIndexParams withIvfHnswPqParams(
      DistanceType distance, IvfBuildParams ivf, HnswBuildParams hnsw, PQBuildParams pq) {
    return new Builder(ivf).setDistanceType(distance).setHnswParams(hnsw).setPqParams(pq).build();
  }

  public static VectorIndexParams withIvfHnswSqParams(
      DistanceType distance, IvfBuildParams ivf, HnswBuildParams hnsw, SQBuildParams sq) {
    return new Builder(ivf).setDistanceType(distance).setHnswParams(hnsw).setSqParams(sq).build();
  }

  public DistanceType getDistanceType() {
    return distanceType;
  }

  public String getDistanceTypeString() {
    return distanceType.name();
  }

  public IvfBuildParams getIvfParams() {
    return ivf;
  }

  public Optional<HnswBuildParams> getHnswParams() {
    return Optional.ofNullable(hnsw);
  }

  public Optional<PQBuildParams> getPqParams() {
    return Optional.ofNullable(pq);
  }

  public Optional<SQBuildParams> getSqParams() {
    return Optional.ofNullable(sq);
  }

  public Optional<RQBuildParams> getRqParams() {
    return Optional.ofNullable(rq);
  }

  public static final class Builder {
    private final IvfBuildParams ivf;
    private DistanceType distanceType = DistanceType.L2;
    private HnswBuildParams hnsw;
    private PQBuildParams pq;
    private SQBuildParams sq;
    private RQBuildParams rq;

    public Builder(IvfBuildParams ivf) {
      this.ivf = Objects.requireNonNull(ivf, "ivf");
    }

    public Builder setDistanceType(DistanceType distanceType) {
      this.distanceType = Objects.requireNonNull(distanceType, "distanceType");
      return this;
    }

    /** With no quantiser, this gives IVF_HNSW_FLAT. */
    public Builder setHnswParams(HnswBuildParams hnsw) {
      this.hnsw = hnsw;
      return this;
    }

    public Builder setPqParams(PQBuildParams pq) {
      this.pq = pq;
      return this;
    }

    public Builder setSqParams(SQBuildParams sq) {
      this.sq = sq;
      return this;
    }

    public Builder setRqParams(RQBuildParams rq) {
      this.rq = rq;
      return this;
    }

    public VectorIndexParams build() {
      if (Stream.of(pq, sq, rq).filter(Objects::nonNull).count() > 1) {
        throw new InvalidArgumentException("a vector index takes only one of the PQ, SQ and RQ parameters");
      }
      return new VectorIndexParams(this);
    }
  }
}

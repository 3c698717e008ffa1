package org.lancecompact.index;

/** Stock Lance's index types. Each can be described, but not each can be built. */
public enum IndexType {
  /** Any scalar type: the parameters say which. It also stands for the types that have no constant. */
  SCALAR(0),
  BTREE(1),
  BITMAP(2),
  LABEL_LIST(3),
  INVERTED(4),
  NGRAM(5),
  FRAGMENT_REUSE(6),
  MEM_WAL(7),
  ZONEMAP(8),
  BLOOM_FILTER(9),
  VECTOR(100),
  IVF_FLAT(101),
  IVF_SQ(102),
  IVF_PQ(103),
  IVF_HNSW_SQ(104),
  IVF_HNSW_PQ(105),
  IVF_HNSW_FLAT(106),
  IVF_RQ(107);

  private final int value;

  IndexType(int value) {
    this.value = value;
  }

  /** Stock Lance's number for the type. */
  public int getValue() {
    return value;
  }

  public boolean isVector() {
    return value >= VECTOR.value;
  }
}

package org.lancecompact.index;

/** Stock Lance's index types. Each can be described, but not each can be built. */
public enum IndexType {
  /** Any scalar type: the parameters say which. It also stands for the types that have no constant. */
  SCALAR,
  BTREE,
  BITMAP,
  LABEL_LIST,
  INVERTED,
  NGRAM,
  FRAGMENT_REUSE,
  MEM_WAL,
  ZONEMAP,
  BLOOM_FILTER,
  VECTOR,
  IVF_FLAT,
  IVF_SQ,
  IVF_PQ,
  IVF_HNSW_SQ,
  IVF_HNSW_PQ,
  IVF_HNSW_FLAT,
  IVF_RQ
}

package org.lancecompact.index;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Says what index or segment to build. */
public final class IndexOptions {
  private final List<String> columns;
  private final IndexType type;
  private final IndexParams params;
  private final boolean replace;
  private final boolean train;
  private final String name;
  private final String uuid;
  private final List<Integer> fragmentIds;
  private final Map<String, String> resources;

  private IndexOptions(Builder builder) {
    columns = builder.columns;
    type = builder.type;
    params = builder.params;
    replace = builder.replace;
    train = builder.train;
    name = builder.name;
    uuid = builder.uuid;
    fragmentIds = builder.fragmentIds;
    resources = Map.copyOf(builder.resources);
  }

  public static Builder builder(List<String> columns, IndexType type, IndexParams params) {
    return new Builder(columns, type, params);
  }

  public List<String> getColumns() {
    return columns;
  }

  public IndexType getIndexType() {
    return type;
  }

  public IndexParams getIndexParams() {
    return params;
  }

  public boolean isReplace() {
    return replace;
  }

  public boolean isTrain() {
    return train;
  }

  public Optional<String> getIndexName() {
    return Optional.ofNullable(name);
  }

  public Optional<String> getIndexUUID() {
    return Optional.ofNullable(uuid);
  }

  public Optional<List<Integer>> getFragmentIds() {
    return Optional.ofNullable(fragmentIds);
  }

  public Map<String, String> getResources() {
    return resources;
  }

  public static final class Builder {
    private final List<String> columns;
    private final IndexType type;
    private final IndexParams params;
    private final Map<String, String> resources = new HashMap<>();
    private boolean replace;
    private boolean train = true;
    private String name;
    private String uuid;
    private List<Integer> fragmentIds;

    private Builder(List<String> columns, IndexType type, IndexParams params) {
      this.columns = List.copyOf(columns);
      this.type = Objects.requireNonNull(type, "type");
      this.params = Objects.requireNonNull(params, "params");
    }

    /** Allows a name that is taken. */
    public Builder replace(boolean replace) {
      this.replace = replace;
      return this;
    }

    /** If false, the index starts empty. */
    public Builder train(boolean train) {
      this.train = train;
      return this;
    }

    public Builder withIndexName(String name) {
      this.name = name;
      return this;
    }

    public Builder withIndexUUID(String uuid) {
      this.uuid = uuid;
      return this;
    }

    /** Asks for an uncommitted segment over these fragments. */
    public Builder withFragmentIds(List<Integer> fragmentIds) {
      this.fragmentIds = List.copyOf(fragmentIds);
      return this;
    }

    public Builder withNumThreads(long threads) {
      return withResource("num_threads", String.valueOf(threads));
    }

    public Builder withMemoryLimit(long bytes) {
      return withResource("memory_limit", String.valueOf(bytes));
    }

    /** Sets num_threads or memory_limit from text, such as "512MiB". */
    public Builder withResource(String name, String value) {
      resources.put(name, value);
      return this;
    }

    public IndexOptions build() {
      return new IndexOptions(this);
    }
  }
}

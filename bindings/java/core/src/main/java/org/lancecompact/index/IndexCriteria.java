package org.lancecompact.index;

import java.util.List;
import java.util.Optional;

/** Picks indexes by their name or column. */
public final class IndexCriteria {
  private final String column;
  private final String name;

  private IndexCriteria(Builder builder) {
    column = builder.column;
    name = builder.name;
  }

  public Optional<String> getForColumn() {
    return Optional.ofNullable(column);
  }

  public Optional<String> getHasName() {
    return Optional.ofNullable(name);
  }

  public boolean matches(IndexDescription index) {
    return (name == null || name.equals(index.getName()))
        && (column == null || List.of(column).equals(index.getFieldNames()));
  }

  public static final class Builder {
    private String column;
    private String name;

    public Builder() {}

    public Builder forColumn(String column) {
      this.column = column;
      return this;
    }

    public Builder hasName(String name) {
      this.name = name;
      return this;
    }

    public IndexCriteria build() {
      return new IndexCriteria(this);
    }
  }
}

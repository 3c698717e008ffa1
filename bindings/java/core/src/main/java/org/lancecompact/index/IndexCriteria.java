package org.lancecompact.index;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.lancecompact.internal.IndexJson;

/** Picks indexes by their name, their column or what they can answer. */
public final class IndexCriteria {
  private static final Set<String> EXACT = Set.of("btree", "bitmap", "labellist", "json", "fm");

  private final String column;
  private final String name;
  private final boolean fts;
  private final boolean exactEquality;

  private IndexCriteria(Builder builder) {
    column = builder.column;
    name = builder.name;
    fts = builder.fts;
    exactEquality = builder.exactEquality;
  }

  public Optional<String> getForColumn() {
    return Optional.ofNullable(column);
  }

  public Optional<String> getHasName() {
    return Optional.ofNullable(name);
  }

  public boolean mustSupportFts() {
    return fts;
  }

  public boolean mustSupportExactEquality() {
    return exactEquality;
  }

  public boolean matches(IndexDescription index) {
    return (name == null || name.equals(index.getName()))
        && (column == null || List.of(column).equals(index.getFieldNames()))
        && supports(IndexJson.typeIn(index.getTypeUrl()).toLowerCase(Locale.ROOT));
  }

  /** As in stock Lance, neither demand rules out a vector index, or one that does not name its type. */
  private boolean supports(String type) {
    return type.isEmpty() || type.equals("vector")
        || (!fts || type.equals("inverted")) && (!exactEquality || EXACT.contains(type));
  }

  public static final class Builder {
    private String column;
    private String name;
    private boolean fts;
    private boolean exactEquality;

    public Builder() {}

    public Builder forColumn(String column) {
      this.column = column;
      return this;
    }

    public Builder hasName(String name) {
      this.name = name;
      return this;
    }

    public Builder mustSupportFts(boolean fts) {
      this.fts = fts;
      return this;
    }

    public Builder mustSupportExactEquality(boolean exactEquality) {
      this.exactEquality = exactEquality;
      return this;
    }

    public IndexCriteria build() {
      return new IndexCriteria(this);
    }
  }
}

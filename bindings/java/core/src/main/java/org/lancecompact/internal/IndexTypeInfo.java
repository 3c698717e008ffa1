package org.lancecompact.internal;

import com.google.gson.JsonObject;

/** What the engine says of a type of index. */
public final class IndexTypeInfo {
  private final JsonObject description;

  /** Throws IndexTypeException for a type that cannot be built. */
  public IndexTypeInfo(String name) {
    description = Json.object(Native.indexDescribeType(name));
  }

  /** Whether a build would pass over this parameter without a word. */
  public boolean ignores(String parameter) {
    return !description.get("refuses_unknown_parameters").getAsBoolean()
        && Json.objects(description.get("parameters")).stream()
            .noneMatch(each -> each.get("name").getAsString().equals(parameter));
  }

  /** Whether a build starts by training a model. */
  public boolean trains() {
    return description.get("category").getAsString().equals("vector");
  }

  /** Whether some releases of Lance search only one segment of such an index, and miss the other rows. */
  public boolean olderReadersSearchOneSegment() {
    return !description.get("searches_many_segments_from").getAsString().isEmpty();
  }
}

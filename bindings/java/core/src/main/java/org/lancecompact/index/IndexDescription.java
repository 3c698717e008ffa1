package org.lancecompact.index;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.lancecompact.internal.Json;

/** An index: a name and its segments. */
public final class IndexDescription {
  private final JsonObject description;
  private final List<Index> segments;

  /** Not for applications. It picks its own segments from all those of the table. */
  public IndexDescription(String json, List<Index> all) {
    description = Json.object(json);
    segments = all.stream().filter(each -> each.name().equals(getName())).collect(Collectors.toUnmodifiableList());
  }

  public String getName() {
    return description.get("name").getAsString();
  }

  public List<Integer> getFieldIds() {
    return Json.list(description.get("fields"), JsonElement::getAsInt);
  }

  public List<String> getFieldNames() {
    return Json.list(description.get("field_names"), JsonElement::getAsString);
  }

  public String getTypeUrl() {
    return description.get("type_url").getAsString();
  }

  public String getIndexType() {
    return description.get("index_type").getAsString();
  }

  public long getRowsIndexed() {
    return description.get("num_rows_indexed").getAsLong();
  }

  public List<Index> getSegments() {
    return segments;
  }

  /** Stock Lance's older name for {@link #getSegments}. */
  public List<Index> getMetadata() {
    return segments;
  }

  public String getDetailsJson() {
    return description.get("details").toString();
  }

  /** The highest number ever given under this name. It is empty if none was. */
  public Optional<Long> getMaxSegmentSeq() {
    return Json.optional(description, "max_segment_seq").map(JsonElement::getAsLong);
  }

  @Override
  public String toString() {
    return "IndexDescription" + description;
  }
}

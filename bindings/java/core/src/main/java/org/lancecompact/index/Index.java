package org.lancecompact.index;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.Serializable;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.lancecompact.internal.AnyMessage;
import org.lancecompact.internal.IndexJson;
import org.lancecompact.internal.Json;

/** One segment of an index, committed or not. */
public final class Index implements Serializable {
  private static final long serialVersionUID = 1;

  private final String json;
  private transient volatile JsonObject parsed;

  /** Takes what {@link #json} gave, or a segment from another of lancecompact's bindings. */
  public Index(String json) {
    this.json = Objects.requireNonNull(json, "json");
  }

  /** Describes a segment whose files exist, such as one that stock Lance built, so that it can be committed. */
  public static Builder builder() {
    return new Builder();
  }

  public String json() {
    return json;
  }

  public UUID uuid() {
    return UUID.fromString(object().get("uuid").getAsString());
  }

  public String name() {
    return object().get("name").getAsString();
  }

  public List<Integer> fields() {
    return Json.list(object().get("fields"), JsonElement::getAsInt);
  }

  public long datasetVersion() {
    return object().get("dataset_version").getAsLong();
  }

  public Optional<List<Integer>> fragments() {
    return optional("fragment_ids").map(ids -> Json.list(ids, JsonElement::getAsInt));
  }

  /** An encoded google.protobuf.Any, as in stock Lance. */
  public Optional<byte[]> indexDetails() {
    return details().map(AnyMessage::encode);
  }

  public Optional<Integer> baseId() {
    return optional("base_id").map(JsonElement::getAsInt);
  }

  public int indexVersion() {
    return object().get("index_version").getAsInt();
  }

  public Optional<Instant> createdAt() {
    return optional("created_at_ms").map(millis -> Instant.ofEpochMilli(millis.getAsLong()));
  }

  public IndexType indexType() {
    // An uncommitted segment names its type only in its details.
    return optional("index_type")
        .map(JsonElement::getAsString)
        .flatMap(IndexJson::find)
        .or(() -> details()
            .map(details -> IndexJson.typeIn(details.get("type_url").getAsString()))
            .flatMap(IndexJson::find))
        .orElse(IndexType.SCALAR);
  }

  /** Orders the segments of one name. It is empty until a commit by lancecompact numbers the segment. */
  public Optional<Long> segmentSeq() {
    return optional("segment_seq").map(JsonElement::getAsLong);
  }

  private Optional<JsonObject> details() {
    return optional("index_details").map(JsonElement::getAsJsonObject);
  }

  private Optional<JsonElement> optional(String key) {
    return Json.optional(object(), key);
  }

  private JsonObject object() {
    if (parsed == null) {
      parsed = Json.object(json);
    }
    return parsed;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Index && object().equals(((Index) other).object());
  }

  @Override
  public int hashCode() {
    return uuid().hashCode();
  }

  @Override
  public String toString() {
    return "Index" + json;
  }

  public static final class Builder {
    private final Map<String, Object> values =
        new HashMap<>(Map.of("name", "", "dataset_version", 0, "index_version", 0));

    private Builder() {}

    private Builder set(String key, Object value) {
      values.put(key, value);
      return this;
    }

    public Builder uuid(UUID uuid) {
      return set("uuid", uuid.toString());
    }

    public Builder fields(List<Integer> fields) {
      return set("fields", List.copyOf(fields));
    }

    public Builder name(String name) {
      return set("name", Objects.requireNonNull(name, "name"));
    }

    public Builder datasetVersion(long version) {
      return set("dataset_version", version);
    }

    public Builder fragments(List<Integer> ids) {
      return set("fragment_ids", ids == null ? null : List.copyOf(ids));
    }

    public Builder indexDetails(byte[] details) {
      return set("index_details", details == null ? null : AnyMessage.decode(details));
    }

    public Builder indexVersion(int version) {
      return set("index_version", version);
    }

    public Builder createdAt(Instant time) {
      return set("created_at_ms", time == null ? null : time.toEpochMilli());
    }

    public Builder baseId(Integer id) {
      return set("base_id", id);
    }

    /** Is only for {@link Index#indexType}. A commit goes by the details. */
    public Builder indexType(IndexType type) {
      return set("index_type", type == null ? null : type.name());
    }

    public Index build() {
      Objects.requireNonNull(values.get("uuid"), "uuid");
      return new Index(Json.write(values));
    }
  }
}

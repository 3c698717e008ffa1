package org.lancecompact.index;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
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
    return details().map(details -> {
      ByteArrayOutputStream any = new ByteArrayOutputStream();
      writeField(any, 1, details.get("type_url").getAsString().getBytes(StandardCharsets.UTF_8));
      writeField(any, 2, Base64.getDecoder().decode(details.get("value").getAsString()));
      return any.toByteArray();
    });
  }

  private static void writeField(ByteArrayOutputStream message, int number, byte[] value) {
    if (value.length == 0) {
      return;
    }
    message.write(number << 3 | 2);
    for (int length = value.length; length > 0; length >>= 7) {
      message.write(length > 0x7f ? length | 0x80 : length);
    }
    message.writeBytes(value);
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
    // An uncommitted segment names its type only in its details, as in /lance.table.BTreeIndexDetails.
    return optional("index_type")
        .map(JsonElement::getAsString)
        .flatMap(IndexJson::find)
        .or(() -> details()
            .map(details -> details.get("type_url").getAsString().replaceAll(".*\\.|IndexDetails$", ""))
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
}

package org.lancecompact.internal;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.Strictness;
import com.google.gson.ToNumberPolicy;
import com.google.gson.reflect.TypeToken;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.lancecompact.errors.InvalidArgumentException;

/** Reads and writes the C library's JSON. */
public final class Json {
  private static final Gson GSON =
      new GsonBuilder().setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE).create();
  private static final Gson STRICT = new GsonBuilder().setStrictness(Strictness.STRICT).create();

  private Json() {}

  /** Leaves out the nulls of a map. */
  public static String write(Object value) {
    return GSON.toJson(value);
  }

  /** Parses what an application wrote. */
  public static JsonElement parse(String text, String what) {
    try {
      return STRICT.fromJson(text, JsonElement.class);
    } catch (JsonParseException cause) {
      throw new InvalidArgumentException(what + " are not JSON: " + text);
    }
  }

  public static JsonObject object(String text) {
    return JsonParser.parseString(text).getAsJsonObject();
  }

  public static JsonArray array(String text) {
    return JsonParser.parseString(text).getAsJsonArray();
  }

  public static Map<String, Object> map(String text) {
    return GSON.fromJson(text, new TypeToken<Map<String, Object>>() {});
  }

  /** Converts each item of an array. Null counts as empty. */
  public static <T> List<T> list(JsonElement array, Function<JsonElement, T> convert) {
    if (array == null || array.isJsonNull()) {
      return List.of();
    }
    return array.getAsJsonArray().asList().stream().map(convert).collect(Collectors.toUnmodifiableList());
  }

  public static List<JsonObject> objects(JsonElement array) {
    return list(array, JsonElement::getAsJsonObject);
  }

  public static Optional<JsonElement> optional(JsonObject object, String key) {
    return Optional.ofNullable(object.get(key)).filter(value -> !value.isJsonNull());
  }
}

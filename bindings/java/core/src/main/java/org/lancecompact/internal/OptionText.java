package org.lancecompact.internal;

import com.google.gson.JsonArray;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;

/** Spells the values of options as the C library does. */
public final class OptionText {
  private OptionText() {}

  public static String of(Duration time) {
    BigDecimal seconds = BigDecimal.valueOf(time.getSeconds()).add(BigDecimal.valueOf(time.getNano(), 9));
    return seconds.stripTrailingZeros().toPlainString();
  }

  public static String ofStrings(List<String> texts) {
    JsonArray array = new JsonArray();
    texts.forEach(array::add);
    return array.toString();
  }

  public static String of(List<? extends Number> numbers) {
    return numbers.stream().map(Number::toString).collect(Collectors.joining(","));
  }
}

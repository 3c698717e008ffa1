package org.lancecompact.spark;

import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Collectors;

/** The value of an option, for callers that take text and for those that take JSON. */
final class Value {
  /** A list's items are joined by commas. */
  final String text;
  /** A String, BigDecimal, Boolean, List or null. */
  final Object typed;

  private Value(String text, Object typed) {
    this.text = text;
    this.typed = typed;
  }

  static Value quoted(String text) {
    return new Value(text, text);
  }

  static Value bare(String text) {
    if (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")) {
      return new Value(text, Boolean.valueOf(text));
    }
    try {
      return new Value(text, text.equalsIgnoreCase("null") ? null : new BigDecimal(text));
    } catch (NumberFormatException word) {
      return quoted(text);
    }
  }

  static Value list(List<Value> items) {
    return new Value(
        items.stream().map(item -> item.text).collect(Collectors.joining(",")),
        items.stream().map(item -> item.typed).collect(Collectors.toList()));
  }

  boolean asBoolean(String option) {
    if (!(typed instanceof Boolean)) {
      throw invalid(option, "true or false");
    }
    return (Boolean) typed;
  }

  int asCount(String option) {
    if (!text.matches("[1-9][0-9]{0,8}")) {
      throw invalid(option, "a whole number from 1 to 999999999");
    }
    return Integer.parseInt(text);
  }

  private RuntimeException invalid(String option, String wanted) {
    return StatementException.raise("invalid value \"" + text + "\" for " + option + ": it must be " + wanted);
  }

  @Override
  public String toString() {
    return text;
  }
}

package org.lancecompact.spark;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads SQL a token at a time, and only as far as it is asked to. Spaces and comments are skipped. */
final class Scanner {
  private static final Pattern SPACE = Pattern.compile("[\\s\\p{Z}]++|--[^\\r\\n]*+");
  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_]++");
  private static final Pattern BACKQUOTED = Pattern.compile("`((?:[^`]++|``)*+)`");
  private static final Pattern QUOTED = Pattern.compile("'([^']*+)'|\"([^\"]*+)\"");
  private static final Pattern BARE_VALUE = Pattern.compile("(?:[\\w.+]|-(?!-))++");
  private static final int EXCERPT = 30;

  private final String text;
  private int at;

  Scanner(String text) {
    this.text = text;
    skipSpace();
  }

  boolean keyword(String keyword) {
    Matcher word = matcher(WORD);
    return word.lookingAt() && word.group().equalsIgnoreCase(keyword) && moveTo(word.end());
  }

  boolean symbol(char symbol) {
    return !atEnd() && text.charAt(at) == symbol && moveTo(at + 1);
  }

  Optional<String> identifier() {
    return take(WORD).map(Matcher::group).or(() -> take(BACKQUOTED).map(name -> name.group(1).replace("``", "`")));
  }

  /** If a part is missing, it adds an empty one and returns false. */
  boolean dottedName(List<String> parts) {
    do {
      Optional<String> part = identifier();
      parts.add(part.orElse(""));
      if (part.isEmpty()) {
        return false;
      }
    } while (symbol('.'));
    return true;
  }

  /** Spells the path of a column as Lance does. */
  static String quote(List<String> parts) {
    return parts.stream()
        .map(part -> WORD.matcher(part).matches() ? part : "`" + part.replace("`", "``") + "`")
        .collect(Collectors.joining("."));
  }

  /** A quoted string, or a bare word or number. */
  Optional<Value> value() {
    return take(BARE_VALUE)
        .map(bare -> Value.bare(bare.group()))
        .or(() -> take(QUOTED).map(string -> Value.quoted(string.group(string.group(1) == null ? 2 : 1))));
  }

  String rest() {
    return text.substring(at);
  }

  boolean atEnd() {
    return at == text.length();
  }

  RuntimeException expected(String what) {
    String excerpt = text.substring(at, Math.min(at + EXCERPT, text.length()));
    return StatementException.raise(
        "Syntax error at " + (atEnd() ? "the end of the statement" : "'" + excerpt + "'") + ": expected " + what);
  }

  private Matcher matcher(Pattern pattern) {
    return pattern.matcher(text).region(at, text.length());
  }

  private Optional<Matcher> take(Pattern pattern) {
    return Optional.of(matcher(pattern)).filter(found -> found.lookingAt() && moveTo(found.end()));
  }

  private boolean moveTo(int position) {
    at = position;
    skipSpace();
    return true;
  }

  private void skipSpace() {
    for (int before = -1; at != before; ) {
      before = at;
      Matcher space = matcher(SPACE);
      at = space.lookingAt() ? space.end() : afterComment();
    }
  }

  /** Bracketed comments nest. One that is never closed is not skipped, so it is a syntax error. */
  private int afterComment() {
    if (!text.startsWith("/*", at)) {
      return at;
    }
    for (int i = at + 2, depth = 1; i < text.length(); i++) {
      if (text.startsWith("/*", i)) {
        depth++;
        i++;
      } else if (text.startsWith("*/", i)) {
        if (--depth == 0) {
          return i + 2;
        }
        i++;
      }
    }
    return at;
  }
}

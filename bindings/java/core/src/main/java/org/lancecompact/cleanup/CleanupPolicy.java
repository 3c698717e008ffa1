package org.lancecompact.cleanup;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.OptionText;

/** Steers a cleanup. A version goes only if it meets every selector that is set; with none, if it is 14 days old. */
public final class CleanupPolicy {
  private final Map<String, String> values;

  private CleanupPolicy(Map<String, String> values) {
    this.values = Collections.unmodifiableMap(new TreeMap<>(values));
  }

  public static Builder builder() {
    return new Builder();
  }

  /** The options that are set, by name. */
  public Map<String, String> asMap() {
    return values;
  }

  public Optional<Long> getBeforeTimestampMillis() {
    return get("before_timestamp_millis").map(Long::valueOf);
  }

  public Optional<Long> getBeforeVersion() {
    return get("before_version").map(Long::valueOf);
  }

  public Optional<Boolean> getDeleteUnverified() {
    return get("delete_unverified").map(Boolean::valueOf);
  }

  public Optional<Boolean> getErrorIfTaggedOldVersions() {
    return get("error_if_tagged_old_versions").map(Boolean::valueOf);
  }

  public Optional<Boolean> getCleanReferencedBranches() {
    return get("clean_referenced_branches").map(Boolean::valueOf);
  }

  public Optional<Long> getDeleteRateLimit() {
    return get("delete_rate_limit").map(Long::valueOf);
  }

  private Optional<String> get(String name) {
    return Optional.ofNullable(values.get(name));
  }

  @Override
  public String toString() {
    return "CleanupPolicy" + values;
  }

  public static final class Builder {
    private final Map<String, String> values = new TreeMap<>();

    private Builder() {}

    /** Sets any option by its name, such as {@code withOption("older_than", "7d")}. */
    public Builder withOption(String name, String value) {
      values.put(name, Objects.requireNonNull(value, "value"));
      return this;
    }

    public Builder withOlderThan(Duration age) {
      return withOption("older_than", CleanupRule.text(age));
    }

    /** Selects by rules, in order of rising age. They stand in place of an age or a timestamp. */
    public Builder withRules(List<CleanupRule> rules) {
      List<Map<String, String>> fields = rules.stream().map(rule -> rule.fields).collect(Collectors.toList());
      return withOption("policy", Json.write(Map.of("rules", fields)));
    }

    /** Selects all but this many of the newest versions. */
    public Builder withRetainVersions(long count) {
      return withOption("retain_versions", String.valueOf(count));
    }

    public Builder withVersions(List<Long> versions) {
      return withOption("versions", OptionText.of(versions));
    }

    public Builder withBeforeTimestampMillis(long millis) {
      return withOption("before_timestamp_millis", String.valueOf(millis));
    }

    public Builder withBeforeVersion(long version) {
      return withOption("before_version", String.valueOf(version));
    }

    /** Also removes young files that no version names, which is safe only while nobody writes. */
    public Builder withDeleteUnverified(boolean value) {
      return withOption("delete_unverified", String.valueOf(value));
    }

    /** A tagged version stays either way. */
    public Builder withErrorIfTaggedOldVersions(boolean value) {
      return withOption("error_if_tagged_old_versions", String.valueOf(value));
    }

    public Builder withCleanReferencedBranches(boolean value) {
      return withOption("clean_referenced_branches", String.valueOf(value));
    }

    public Builder withDeleteRateLimit(long perSecond) {
      return withOption("delete_rate_limit", String.valueOf(perSecond));
    }

    /** The names and values are checked when the policy is used. */
    public CleanupPolicy build() {
      return new CleanupPolicy(values);
    }
  }
}

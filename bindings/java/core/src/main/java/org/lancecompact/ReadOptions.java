package org.lancecompact;

import java.util.Map;
import java.util.Optional;
import org.lancecompact.errors.InvalidArgumentException;

/** Chooses a version of a table, and says how to reach it. */
public final class ReadOptions {
  private final Long version;
  private final String tag;
  private final Map<String, String> storageOptions;

  private ReadOptions(Builder builder) {
    version = builder.version;
    tag = builder.tag;
    storageOptions = builder.storageOptions;
  }

  public Optional<Long> getVersion() {
    return Optional.ofNullable(version);
  }

  public Optional<String> getTag() {
    return Optional.ofNullable(tag);
  }

  public Map<String, String> getStorageOptions() {
    return storageOptions;
  }

  public static final class Builder {
    private Long version;
    private String tag;
    private Map<String, String> storageOptions = Map.of();

    public Builder() {}

    public Builder setVersion(long version) {
      // To the C library, 0 would mean the latest.
      if (version < 1) {
        throw new InvalidArgumentException("there is no version " + version + ": they start at 1");
      }
      this.version = version;
      return this;
    }

    public Builder setTag(String tag) {
      this.tag = tag;
      return this;
    }

    public Builder setStorageOptions(Map<String, String> storageOptions) {
      this.storageOptions = Map.copyOf(storageOptions);
      return this;
    }

    /** Tunes stock Lance's reader, and has no effect. */
    public Builder setBlockSize(int bytes) {
      return this;
    }

    /** Tunes stock Lance's reader, and has no effect. */
    public Builder setIndexCacheSizeBytes(long bytes) {
      return this;
    }

    /** Tunes stock Lance's reader, and has no effect. */
    public Builder setMetadataCacheSizeBytes(long bytes) {
      return this;
    }

    public ReadOptions build() {
      return new ReadOptions(this);
    }
  }
}

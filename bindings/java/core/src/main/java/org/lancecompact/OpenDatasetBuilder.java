package org.lancecompact;

import java.util.List;
import java.util.Objects;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Native;
import org.lancecompact.namespace.LanceNamespace;

/** Opens a table by its URI, or by its id in a namespace. */
public final class OpenDatasetBuilder {
  private String uri;
  private LanceNamespace namespace;
  private List<String> tableId;
  private ReadOptions options = new ReadOptions.Builder().build();

  OpenDatasetBuilder() {}

  /** Takes stock Lance's Arrow allocator, and does not use it. */
  public OpenDatasetBuilder allocator(AutoCloseable allocator) {
    return this;
  }

  public OpenDatasetBuilder uri(String uri) {
    this.uri = uri;
    return this;
  }

  public OpenDatasetBuilder namespaceClient(LanceNamespace namespace) {
    this.namespace = namespace;
    return this;
  }

  public OpenDatasetBuilder tableId(List<String> tableId) {
    this.tableId = tableId;
    return this;
  }

  public OpenDatasetBuilder readOptions(ReadOptions options) {
    this.options = Objects.requireNonNull(options, "options");
    return this;
  }

  public Dataset build() {
    if ((uri == null) == (namespace == null) || (namespace == null) != (tableId == null)) {
      throw new InvalidArgumentException("give either a uri, or a namespaceClient and a tableId");
    }
    long version = options.getVersion().orElse(0L);
    String tag = options.getTag().orElse(null);
    String[] storage = Native.pairs(options.getStorageOptions());
    String[] environment = Native.pairs(System.getenv());
    if (uri != null) {
      return Job.run(
          Job.UNWATCHED, job -> new Dataset(Native.datasetOpen(uri, version, tag, storage, environment, job)));
    }
    String[] id = Native.list(tableId);
    return Job.run(namespace, (catalog, job) ->
        new Dataset(Native.namespaceOpenTable(catalog, id, version, tag, storage, environment, job)));
  }
}

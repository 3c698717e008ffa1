package org.lancecompact.namespace;

import com.google.gson.JsonElement;
import java.util.List;
import java.util.Map;
import org.lancecompact.internal.Handle;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** A catalog of tables. Its datasets stay open when it is closed. */
public final class LanceNamespace extends Handle {
  private LanceNamespace(long address) {
    super("namespace", address, Native::namespaceClose);
  }

  /** Takes "dir" or "rest", with stock Lance's properties. It sends no request. */
  public static LanceNamespace connect(String impl, Map<String, String> properties) {
    return connect(impl, properties, Map.of());
  }

  /** The storage options serve the namespace and all its tables. */
  public static LanceNamespace connect(
      String impl, Map<String, String> properties, Map<String, String> storageOptions) {
    String[] pairs = Native.pairs(properties);
    String[] storage = Native.pairs(storageOptions);
    String[] environment = Native.pairs(System.getenv());
    return Job.run(
        Job.UNWATCHED, job -> new LanceNamespace(Native.namespaceConnect(impl, pairs, storage, environment, job)));
  }

  /** Takes stock Lance's Arrow allocator, and does not use it. */
  public static LanceNamespace connect(String impl, Map<String, String> properties, AutoCloseable allocator) {
    return connect(impl, properties);
  }

  /** The full ids of a database's own tables. The root's id is empty. */
  public List<List<String>> tableIds(List<String> database) {
    String ids = Job.run(this, (catalog, job) -> Native.namespaceTables(catalog, Native.list(database), job));
    return Json.list(Json.array(ids), id -> Json.list(id, JsonElement::getAsString));
  }
}

package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.NotFoundException;
import org.lancecompact.errors.OnlyDeclaredException;
import org.lancecompact.errors.StorageException;
import org.lancecompact.namespace.LanceNamespace;
import org.lancecompact.stock.Stock;

class LocationTest {
  @TempDir Path folder;

  private static Dataset open(LanceNamespace namespace, String... id) {
    return Dataset.open().namespaceClient(namespace).tableId(List.of(id)).build();
  }

  @Test
  void findsTablesInADirNamespace() {
    String uri = Stock.table(Stock.declare(folder, "db", "users"), 3);
    Stock.declare(folder, "db", "empty");
    LanceNamespace namespace = LanceNamespace.connect("dir", Map.of("root", folder.toString()), Stock.ALLOCATOR);
    assertEquals(List.of(List.of("db", "empty"), List.of("db", "users")), namespace.tableIds(List.of("db")));
    Support.fails(NotFoundException.class, "absent", () -> open(namespace, "db", "absent"));
    Support.fails(OnlyDeclaredException.class, "empty", () -> open(namespace, "db", "empty"));
    Support.fails(InvalidArgumentException.class, "tableId", Dataset.open().namespaceClient(namespace)::build);
    try (Dataset dataset = open(namespace, "db", "users")) {
      namespace.close();
      Support.fails(InvalidArgumentException.class, "closed", () -> open(namespace, "db", "users"));
      dataset.compact();
    }
    assertEquals(1, Stock.fragments(uri));
  }

  @Test
  void findsTablesInARestNamespace() {
    String uri = Stock.table(Stock.declare(folder, "db", "users"), 3);
    try (org.lance.namespace.RestAdapter server =
        new org.lance.namespace.RestAdapter("dir", Map.of("root", folder.toString()), "127.0.0.1", 0)) {
      server.start();
      Map<String, String> properties = Map.of("uri", "http://127.0.0.1:" + server.getPort());
      try (LanceNamespace namespace = LanceNamespace.connect("rest", properties);
          Dataset dataset = open(namespace, "db", "users")) {
        dataset.compact();
      }
    }
    assertEquals(1, Stock.fragments(uri));
  }

  @Test
  void storageOptionsReachTheStore() throws IOException {
    List<String> signatures = new CopyOnWriteArrayList<>();
    HttpServer denier = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    denier.createContext("/", exchange -> {
      signatures.add(exchange.getRequestHeaders().getFirst("Authorization"));
      exchange.sendResponseHeaders(403, -1);
      exchange.close();
    });
    denier.start();
    try {
      Map<String, String> storage = Map.of(
          "endpoint", "http://127.0.0.1:" + denier.getAddress().getPort(), "allow_http", "true",
          "region", "eu-west-1", "access_key_id", "KEYID", "secret_access_key", "hush-hush");
      ReadOptions options = new ReadOptions.Builder().setStorageOptions(storage).build();
      String message = assertThrows(StorageException.class, () -> Dataset.open("s3://bucket/t", options)).getMessage();
      assertFalse(message.contains("hush-hush"));
      assertTrue(signatures.get(0).matches(".*Credential=KEYID/\\d+/eu-west-1/.*"), signatures.get(0));
    } finally {
      denier.stop(0);
    }
  }
}

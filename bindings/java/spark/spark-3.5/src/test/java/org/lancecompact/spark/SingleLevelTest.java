package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.namespace.RestAdapter;
import org.lancecompact.stock.Stock;

/** For a REST server that cannot list namespaces, the connector makes up one called "default". */
class SingleLevelTest {
  private final HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  @TempDir Path root;

  @Test
  void weFindTheTablesThatTheConnectorDoes() throws IOException {
    String uri = Stock.table(Stock.declare(root, "users"), 4);
    HttpServer flat = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    try (RestAdapter server = new RestAdapter("dir", Map.of("root", root.toString()), "127.0.0.1", 0)) {
      server.start();
      String full = "http://127.0.0.1:" + server.getPort();
      flat.createContext("/", exchange -> forwardAllButListing(exchange, full));
      flat.start();
      SparkSession spark = Sessions.open(root, ConnectorTest.CONNECTOR, Sessions.OURS);
      Sessions.addCatalog(spark, "full", Map.of("impl", "rest", "uri", full));
      Sessions.addCatalog(
          spark, "flat", Map.of("impl", "rest", "uri", "http://127.0.0.1:" + flat.getAddress().getPort()));
      String message = assertThrows(Exception.class, () -> spark.sql("OPTIMIZE full.default.users")).getMessage();
      assertTrue(message.contains("\"default\", \"users\""), message);
      assertEquals("[[4,1,4,1]]", Sessions.run(spark, "OPTIMIZE flat.default.users"));
      assertEquals(1, Stock.fragments(uri));
    } finally {
      flat.stop(0);
    }
  }

  private void forwardAllButListing(HttpExchange exchange, String server) throws IOException {
    if (exchange.getRequestURI().getPath().matches("/v1/namespace/[^/]*/list")) {
      exchange.sendResponseHeaders(406, -1);
    } else {
      byte[] body = exchange.getRequestBody().readAllBytes();
      HttpRequest request = HttpRequest.newBuilder(URI.create(server + exchange.getRequestURI()))
          .method(exchange.getRequestMethod(), HttpRequest.BodyPublishers.ofByteArray(body))
          .header("Content-Type", "application/json")
          .build();
      HttpResponse<byte[]> response = client.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray()).join();
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(response.statusCode(), response.body().length == 0 ? -1 : response.body().length);
      exchange.getResponseBody().write(response.body());
    }
    exchange.close();
  }
}

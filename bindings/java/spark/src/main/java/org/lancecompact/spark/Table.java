package org.lancecompact.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.lancecompact.Dataset;
import org.lancecompact.OpenDatasetBuilder;
import org.lancecompact.ReadOptions;
import org.lancecompact.errors.NotFoundException;
import org.lancecompact.errors.StorageException;
import org.lancecompact.errors.UnsupportedException;
import org.lancecompact.namespace.LanceNamespace;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A table of a Lance catalog, with the catalog's settings. Executors get a copy, and open the table themselves. */
final class Table implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Logger LOG = LoggerFactory.getLogger(Table.class);
  private static final String CATALOGS = "spark.sql.catalog.";
  private static final String STORAGE = "storage.";
  private static final Pattern CONNECTOR = Pattern.compile("(org\\.lance|com\\.lancedb\\.lance)\\.spark\\..*");
  private static final Pattern PATH = Pattern.compile("(/|[a-z0-9+]+://).*");
  private static final Set<String> OWN_SETTINGS = Set.of("impl", "parent", "parent_delimiter", "single_level_ns");

  private final String catalog;
  private final String[] name;
  private final HashMap<String, String> settings;

  Table(String catalog, List<String> name, Map<String, String> settings) {
    this.catalog = catalog;
    this.name = name.toArray(new String[0]);
    this.settings = new HashMap<>(settings);
  }

  /** Is empty unless the name is in a Lance catalog that we can reach. */
  static Optional<Table> find(SparkSession spark, List<String> parts) {
    return resolve(spark, parts).filter(found -> !found.needsConnector(spark));
  }

  /** Resolves a name as Spark does. It is empty unless the catalog is a Lance one. */
  static Optional<Table> resolve(SparkSession spark, List<String> parts) {
    Map<String, String> conf = new HashMap<>();
    spark.conf().getAll().foreach(entry -> conf.put(entry._1(), entry._2()));
    String head = parts.get(0);
    boolean qualified = parts.size() > 1
        && (head.equalsIgnoreCase("spark_catalog") || conf.containsKey(CATALOGS + head) || isLance(conf, head));
    String catalog = qualified ? head : spark.catalog().currentCatalog();
    if (!isLance(conf, catalog)) {
      return Optional.empty();
    }
    List<String> name = new ArrayList<>(parts.subList(qualified ? 1 : 0, parts.size()));
    if (isPath(name.get(name.size() - 1)) && name.size() > 1) {
      return Optional.empty(); // another format's, as in delta.`/data/events`
    }
    if (parts.size() == 1 && !isPath(head)) {
      name.addAll(0, currentNamespace(spark));
    }
    return Optional.of(new Table(catalog, name, under(CATALOGS + catalog + ".", conf)));
  }

  private static boolean isLance(Map<String, String> conf, String catalog) {
    String plugin = conf.get(CATALOGS + catalog);
    return plugin == null ? conf.containsKey(CATALOGS + catalog + ".impl") : CONNECTOR.matcher(plugin).matches();
  }

  private static boolean isPath(String name) {
    return PATH.matcher(name).matches();
  }

  private static List<String> currentNamespace(SparkSession spark) {
    List<String> parts = new ArrayList<>();
    Scanner quoted = new Scanner(spark.catalog().currentDatabase());
    do {
      quoted.identifier().ifPresent(parts::add);
    } while (quoted.symbol('.'));
    return parts;
  }

  /** A catalog's keys take any letter case. */
  private static Map<String, String> under(String prefix, Map<String, String> all) {
    Map<String, String> found = new HashMap<>();
    all.forEach((key, value) -> {
      if (key.startsWith(prefix)) {
        found.put(key.substring(prefix.length()).toLowerCase(Locale.ROOT), value);
      }
    });
    return found;
  }

  /** Adding our extension must not break statements on a catalog that only the connector can reach. */
  private boolean needsConnector(SparkSession spark) {
    if (spark.conf().getOption(CATALOGS + catalog).isEmpty() || !settings.containsKey("impl") || isByPath()) {
      return false;
    }
    try {
      connect().close();
      return false;
    } catch (UnsupportedException unknown) {
      LOG.warn("lancecompact leaves {} to the Lance connector: {}", this, unknown.getMessage());
      return true;
    }
  }

  private boolean isByPath() {
    return name.length == 1 && isPath(name[0]);
  }

  /** Opens the latest version on the driver, and settles which id the name stands for. */
  Dataset open(SparkSession spark) {
    try {
      return open(new ReadOptions.Builder());
    } catch (NotFoundException | StorageException missing) {
      // Older servers do not say why they answer 404, which then counts as a failure of the storage.
      if (name.length > 1 && name[0].equals("default") && !settings.containsKey("single_level_ns")
          && connectorSees(spark)) {
        // The connector turns this on by itself for a REST server that cannot list namespaces.
        settings.put("single_level_ns", "true");
        return open(spark);
      }
      throw missing instanceof NotFoundException ? StatementException.noTable(toString(), missing) : missing;
    }
  }

  private boolean connectorSees(SparkSession spark) {
    try {
      return spark.conf().getOption(CATALOGS + catalog).isDefined() && spark.catalog().tableExists(toString());
    } catch (Exception absentOrFailing) {
      return false;
    }
  }

  Dataset open(ReadOptions.Builder options) {
    options.setStorageOptions(storageOptions());
    OpenDatasetBuilder builder = Dataset.open().readOptions(options.build());
    if (isByPath()) {
      return builder.uri(name[0]).build();
    }
    if (!settings.containsKey("impl")) {
      throw StatementException.raise("cannot find " + this + ": " + CATALOGS + catalog + ".impl is not set");
    }
    try (LanceNamespace namespace = connect()) {
      return builder.namespaceClient(namespace).tableId(id()).build();
    }
  }

  private LanceNamespace connect() {
    return LanceNamespace.connect(settings.get("impl"), properties(), storageOptions());
  }

  private Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>(settings);
    properties.keySet().removeIf(key -> OWN_SETTINGS.contains(key) || key.startsWith(STORAGE));
    return properties;
  }

  /** The connector gives the store every setting. The library picks out those that are storage options. */
  private Map<String, String> storageOptions() {
    Map<String, String> options = under(STORAGE, settings);
    properties().forEach((key, value) -> options.put("catalog_setting." + key, value));
    return options;
  }

  private List<String> id() {
    List<String> id = new ArrayList<>();
    if (settings.containsKey("parent")) {
      id.addAll(List.of(settings.get("parent").split(Pattern.quote(settings.getOrDefault("parent_delimiter", ".")))));
    }
    boolean virtual =
        Boolean.parseBoolean(settings.get("single_level_ns")) && name.length > 1 && name[0].equals("default");
    id.addAll(List.of(name).subList(virtual ? 1 : 0, name.length));
    return id;
  }

  @Override
  public String toString() {
    return Stream.concat(Stream.of(catalog), Stream.of(name))
        .map(part -> "`" + part.replace("`", "``") + "`")
        .collect(Collectors.joining("."));
  }
}

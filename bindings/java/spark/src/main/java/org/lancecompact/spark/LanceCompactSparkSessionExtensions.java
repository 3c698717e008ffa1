package org.lancecompact.spark;

import org.apache.spark.sql.SparkSessionExtensions;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** Name this class in spark.sql.extensions for OPTIMIZE, VACUUM, CREATE INDEX and SHOW INDEXES on Lance tables. */
public final class LanceCompactSparkSessionExtensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  public LanceCompactSparkSessionExtensions() {}

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectParser(VersionedParser::new);
    return BoxedUnit.UNIT;
  }
}

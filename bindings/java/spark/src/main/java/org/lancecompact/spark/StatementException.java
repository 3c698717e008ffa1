package org.lancecompact.spark;

import org.apache.spark.QueryContext;
import org.apache.spark.sql.AnalysisException;
import scala.Option;

/**
 * A fault in a statement of ours. It must not be a ParseException: after one of those, the Lance connector would run
 * the statement itself, and ignore a misspelt option.
 */
final class StatementException extends AnalysisException {
  private static final long serialVersionUID = 1;

  private StatementException(String message, Throwable cause) {
    super(message, Option.empty(), Option.empty(), Option.apply(cause), Option.empty(),
        scala.collection.immutable.Map$.MODULE$.empty(), new QueryContext[0]);
  }

  static RuntimeException raise(String message) {
    return raise(message, null);
  }

  static RuntimeException raise(String message, Throwable cause) {
    return unchecked(new StatementException(message, cause));
  }

  static RuntimeException noTable(String name, Throwable cause) {
    scala.collection.immutable.Map<String, String> parameters =
        new scala.collection.immutable.Map.Map1<>("relationName", name);
    return unchecked(new AnalysisException("TABLE_OR_VIEW_NOT_FOUND", parameters, Option.apply(cause)));
  }

  /** Throws as Scala does: Spark's interfaces declare none of its checked exceptions. */
  @SuppressWarnings("unchecked")
  static <T extends Throwable> RuntimeException unchecked(Throwable exception) throws T {
    throw (T) exception;
  }
}

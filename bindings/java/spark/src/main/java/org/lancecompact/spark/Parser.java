package org.lancecompact.spark;

import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.VariableSubstitution;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** Takes our statements on Lance tables, and gives all else to the next parser. */
abstract class Parser implements ParserInterface {
  final ParserInterface next;
  private final SparkSession spark;

  Parser(SparkSession spark, ParserInterface next) {
    this.spark = spark;
    this.next = next;
  }

  final LogicalPlan parse(String text, ConnectorGuard.Next otherwise) throws ParseException {
    if (ConnectorFallback.isActive()) {
      return otherwise.parse();
    }
    Optional<Statement> own =
        Grammar.parse(text, new VariableSubstitution()::substitute, name -> Table.find(spark, name));
    return own.isPresent()
        ? StatementCommand.of(own.get())
        : ConnectorGuard.parse(text, name -> Table.resolve(spark, name).isPresent(), otherwise);
  }

  @Override
  public LogicalPlan parsePlan(String text) throws ParseException {
    return parse(text, () -> next.parsePlan(text));
  }

  @Override
  public LogicalPlan parseQuery(String text) throws ParseException {
    return next.parseQuery(text);
  }

  @Override
  public Expression parseExpression(String text) throws ParseException {
    return next.parseExpression(text);
  }

  @Override
  public TableIdentifier parseTableIdentifier(String text) throws ParseException {
    return next.parseTableIdentifier(text);
  }

  @Override
  public FunctionIdentifier parseFunctionIdentifier(String text) throws ParseException {
    return next.parseFunctionIdentifier(text);
  }

  @Override
  public scala.collection.immutable.Seq<String> parseMultipartIdentifier(String text) throws ParseException {
    return next.parseMultipartIdentifier(text).toList();
  }

  @Override
  public StructType parseTableSchema(String text) throws ParseException {
    return next.parseTableSchema(text);
  }

  @Override
  public DataType parseDataType(String text) throws ParseException {
    return next.parseDataType(text);
  }
}

package org.lancecompact.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.execution.command.RunnableCommand;
import org.apache.spark.sql.types.StructField;
import org.lancecompact.errors.InvalidArgumentException;
import scala.Enumeration;

/** Presents a statement to Spark as a Scala case class would. Spark copies it through its public constructor. */
public final class StatementCommand extends LogicalPlan implements RunnableCommand {
  private final Statement statement;
  private final scala.collection.immutable.Seq<Attribute> output;

  public StatementCommand(Statement statement, scala.collection.immutable.Seq<Attribute> output) {
    this.statement = statement;
    this.output = output;
  }

  static LogicalPlan of(Statement statement) {
    List<Attribute> output = new ArrayList<>();
    for (StructField column : statement.columns().fields()) {
      output.add(DataTypeUtils.toAttribute(column));
    }
    return new StatementCommand(statement, seq(output));
  }

  static <T> scala.collection.immutable.List<T> seq(List<T> items) {
    scala.collection.immutable.List<T> list = scala.collection.immutable.List$.MODULE$.empty();
    for (int i = items.size() - 1; i >= 0; i--) {
      list = list.$colon$colon(items.get(i));
    }
    return list;
  }

  @Override
  public scala.collection.immutable.Seq<Row> run(SparkSession spark) {
    try {
      return seq(statement.run(spark));
    } catch (InvalidArgumentException bad) {
      throw StatementException.raise(bad.getMessage(), bad);
    }
  }

  @Override
  public scala.collection.immutable.Seq<Attribute> output() {
    return output;
  }

  @Override
  public scala.collection.immutable.Seq<LogicalPlan> children() {
    return seq(List.of());
  }

  @Override
  public scala.collection.immutable.Seq<Enumeration.Value> nodePatterns() {
    return seq(List.of(org.apache.spark.sql.catalyst.trees.TreePattern.COMMAND()));
  }

  @Override
  public int productArity() {
    return 2;
  }

  @Override
  public Object productElement(int index) {
    return List.of(statement, output).get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other == this;
  }

  // Scala 2.12 declares the first of each pair below, and 2.13 the second.

  public LogicalPlan withNewChildrenInternal(scala.collection.IndexedSeq<LogicalPlan> none) {
    return this;
  }

  public LogicalPlan withNewChildrenInternal(scala.collection.immutable.IndexedSeq<LogicalPlan> none) {
    return this;
  }

  public void org$apache$spark$sql$catalyst$plans$logical$Command$_setter_$nodePatterns_$eq(
      scala.collection.Seq<Enumeration.Value> unused) {}

  public void org$apache$spark$sql$catalyst$plans$logical$Command$_setter_$nodePatterns_$eq(
      scala.collection.immutable.Seq<Enumeration.Value> unused) {}
}

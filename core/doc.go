// Package core maintains Lance tables.
//
// [Open] gives a [Dataset], and [Dataset.Compact] merges its small fragments and drops its deleted rows.
// The same work can be spread over machines in three steps: [Dataset.PlanCompaction] makes a [Plan],
// [Task.Execute] turns each of its tasks into a [Result], and [Dataset.CommitCompaction] publishes any of those.
// Plans, tasks and results travel as JSON. A [Run] makes the decisions of a long job for whoever has the machines.
//
// Indexes follow their rows through a compaction. [Dataset.CreateIndex] builds one, and so do
// [Dataset.BuildIndexSegment] on many machines followed by [Dataset.CommitIndexSegments] on one.
//
// [ConnectNamespace] gives a [Namespace], which finds tables by id and walks whole databases.
//
// An [Engine] keeps the jobs of many tables within one limit.
//
// Every error has a [Kind], and ending a call's context cancels it.
package core

// Version is the version of this library.
const Version = "0.2.0"

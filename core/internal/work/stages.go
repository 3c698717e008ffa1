package work

import (
	"sync"
)

// StageEvent is a step in the build of an index, as pylance reports it. Total is zero if it is not known.
type StageEvent struct {
	// Event is "start", "progress" or "complete".
	Event     string `json:"event"`
	Stage     string `json:"stage"`
	Completed uint64 `json:"completed"`
	Total     uint64 `json:"total"`
	Unit      string `json:"unit"`
}

// The units of stages.
const (
	Rows, Files, Partitions, Iterations = "rows", "files", "partitions", "iterations"
)

// Stages reports one stage after another. A nil one reports nothing. Any goroutine may use it.
type Stages struct {
	report func(StageEvent)
	mutex  sync.Mutex
	open   StageEvent
	rows   uint64
}

// NewStages returns nil if report is.
func NewStages(report func(StageEvent)) *Stages {
	if report == nil {
		return nil
	}
	return &Stages{report: report}
}

// Expect gives the total of the stages that count rows.
func (s *Stages) Expect(rows uint64) {
	if s != nil {
		s.rows = rows
	}
}

func (s *Stages) send(event string) {
	s.open.Event = event
	s.report(s.open)
}

// Begin completes the stage before. Without a name, it begins none.
func (s *Stages) Begin(name, unit string, total int) {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open.Completed < s.open.Total {
		s.open.Completed = s.open.Total
		s.send("progress")
	}
	if s.open.Stage != "" {
		s.send("complete")
	}
	if s.open = (StageEvent{Stage: name, Total: uint64(total), Unit: unit}); unit == Rows {
		s.open.Total = s.rows
	}
	if name != "" {
		s.send("start")
	}
}

// End completes the last stage.
func (s *Stages) End() { s.Begin("", "", 0) }

// Advance counts for the open stage, if that has the unit.
func (s *Stages) Advance(unit string, more uint64) {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open.Unit == unit && s.open.Completed < s.open.Total {
		s.open.Completed = min(s.open.Completed+more, s.open.Total)
		s.send("progress")
	}
}

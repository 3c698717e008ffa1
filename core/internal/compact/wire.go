package compact

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// wireFormat rises when an older library must not read what a newer one wrote.
const wireFormat = 1

// The JSON of plans, tasks and results. The keys are pylance's, where it has one.

type wireHeader struct {
	Format      int      `json:"format"`
	ReadVersion uint64   `json:"read_version"`
	Options     *Options `json:"options"`
}

type wireSources struct {
	Fragments []wireFragment `json:"fragments"`
	Repack    []int32        `json:"repack_fields,omitempty"`
}

type wirePlan struct {
	wireHeader
	Tasks []wireSources `json:"tasks"`
}

type wireTask struct {
	wireHeader
	Task wireSources `json:"task"`
}

type wireResult struct {
	wireHeader
	Metrics           Metrics        `json:"metrics"`
	OriginalFragments []wireFragment `json:"original_fragments"`
	NewFragments      []wireOutput   `json:"new_fragments"`
	// RowAddrs is a 64-bit Roaring bitmap of the rows that were carried over.
	RowAddrs   []byte      `json:"row_addrs"`
	FieldTypes fieldTypes  `json:"field_types"`
	Healed     []int32     `json:"healed_fields,omitempty"`
	Repack     []int32     `json:"repack_fields,omitempty"`
	Places     *placesFile `json:"places,omitempty"`
}

type wireFragment struct {
	ID           uint64         `json:"id"`
	Files        []wireFile     `json:"files"`
	PhysicalRows uint64         `json:"physical_rows"`
	DeletionFile *wireDeletions `json:"deletion_file,omitempty"`
}

type wireOutput struct {
	wireFragment
	SidecarBytes int64  `json:"sidecar_bytes,omitempty"`
	RowIDs       []byte `json:"row_ids,omitempty"`
	CreatedAt    []byte `json:"created_at_versions,omitempty"`
	UpdatedAt    []byte `json:"last_updated_at_versions,omitempty"`
}

type wireFile struct {
	Path    string  `json:"path"`
	Fields  []int32 `json:"fields"`
	Columns []int32 `json:"column_indices"`
	Major   uint32  `json:"file_major_version"`
	Minor   uint32  `json:"file_minor_version"`
	Size    uint64  `json:"file_size_bytes"`
}

type wireDeletions struct {
	ReadVersion uint64 `json:"read_version"`
	ID          uint64 `json:"id"`
	DeletedRows uint64 `json:"num_deleted_rows"`
}

func fragmentToWire(fragment *pb.Fragment) wireFragment {
	wire := wireFragment{ID: fragment.Id, PhysicalRows: fragment.PhysicalRows, Files: []wireFile{}}
	for _, f := range fragment.Files {
		wire.Files = append(wire.Files, wireFile{f.Path, f.Fields, f.Columns, f.MajorVersion, f.MinorVersion, f.Size})
	}
	if d := fragment.DeletionFile; d != nil {
		wire.DeletionFile = &wireDeletions{d.ReadVersion, d.Id, d.DeletedRows}
	}
	return wire
}

func (w wireFragment) fragment() (*pb.Fragment, error) {
	fragment := &pb.Fragment{Id: w.ID, PhysicalRows: w.PhysicalRows}
	for _, f := range w.Files {
		fragment.Files = append(fragment.Files, &pb.DataFile{
			Path: f.Path, Fields: f.Fields, Columns: f.Columns, MajorVersion: f.Major, MinorVersion: f.Minor, Size: f.Size,
		})
	}
	if d := w.DeletionFile; d != nil {
		fragment.DeletionFile = &pb.DeletionFile{ReadVersion: d.ReadVersion, Id: d.ID, DeletedRows: d.DeletedRows}
	}
	if max(w.ID, w.PhysicalRows) > math.MaxUint32 || fragment.DeletionFile.GetDeletedRows() > w.PhysicalRows {
		return nil, fmt.Errorf("the id or a row count of fragment %d is out of range", w.ID)
	}
	return fragment, nil
}

func (t *Task) header() wireHeader { return wireHeader{wireFormat, t.ReadVersion, t.Options} }

func (t *Task) sources() wireSources {
	fragments := make([]wireFragment, len(t.Fragments))
	for i, fragment := range t.Fragments {
		fragments[i] = fragmentToWire(fragment)
	}
	return wireSources{fragments, t.Repack}
}

func (h wireHeader) task(sources wireSources) (*Task, error) {
	fragments := sources.Fragments
	if len(fragments) == 0 {
		return nil, errors.New("a task has no fragments")
	} else if sources.Repack != nil && (len(sources.Repack) == 0 || len(fragments) > 1 || fragments[0].PhysicalRows == 0) {
		return nil, errors.New("a repack must have fields, and one fragment with rows")
	}
	task := &Task{ReadVersion: h.ReadVersion, Options: h.Options, Repack: sources.Repack}
	for i, wire := range fragments {
		if i > 0 && wire.ID <= fragments[i-1].ID {
			return nil, fmt.Errorf("fragment %d is repeated or out of order", wire.ID)
		}
		fragment, err := wire.fragment()
		if err != nil {
			return nil, err
		}
		task.Fragments = append(task.Fragments, fragment)
	}
	return task, nil
}

// decode parses JSON into a wire value, whose header is given, then has build check and convert it.
func decode[T any](name string, data []byte, wire any, header *wireHeader, build func() (*T, error)) (*T, error) {
	var built *T
	err := json.Unmarshal(data, wire)
	switch {
	case header.Format > wireFormat:
		return nil, errs.New(errs.Unsupported, "the %s has format %d: it needs a newer lancecompact", name, header.Format)
	case err != nil:
	case header.Format != wireFormat || header.ReadVersion == 0 || header.Options == nil:
		err = errors.New("format, read_version or options is missing")
	default:
		built, err = build()
	}
	if err != nil {
		return nil, errs.New(errs.Invalid, "the JSON is not a lancecompact %s: %w", name, err)
	}
	return built, nil
}

// Encode writes the plan as JSON.
func (p *Plan) Encode() ([]byte, error) {
	wire := wirePlan{wireHeader{wireFormat, p.ReadVersion, p.Options}, make([]wireSources, len(p.Tasks))}
	for i, task := range p.Tasks {
		wire.Tasks[i] = task.sources()
	}
	return json.Marshal(wire)
}

// DecodePlan reads what Encode wrote.
func DecodePlan(data []byte) (*Plan, error) {
	var wire wirePlan
	return decode("plan", data, &wire, &wire.wireHeader, func() (*Plan, error) {
		if wire.Tasks == nil {
			return nil, errors.New("tasks is missing")
		}
		plan := &Plan{ReadVersion: wire.ReadVersion, Options: wire.Options}
		for _, sources := range wire.Tasks {
			task, err := wire.task(sources)
			if err != nil {
				return nil, err
			}
			plan.Tasks = append(plan.Tasks, task)
		}
		return plan, nil
	})
}

// Encode writes the task as JSON.
func (t *Task) Encode() ([]byte, error) { return json.Marshal(wireTask{t.header(), t.sources()}) }

// DecodeTask reads what Encode wrote.
func DecodeTask(data []byte) (*Task, error) {
	var wire wireTask
	return decode("task", data, &wire, &wire.wireHeader, func() (*Task, error) { return wire.task(wire.Task) })
}

// Encode writes the result as JSON.
func (r *Result) Encode() ([]byte, error) {
	outputs := make([]wireOutput, len(r.NewFragments))
	for i, f := range r.NewFragments {
		outputs[i] = wireOutput{fragmentToWire(f), r.sidecarBytes[i], f.RowIds, f.CreatedAt, f.UpdatedAt}
	}
	var survivors []byte
	if !r.isRepack() {
		survivors = table.EncodeSurvivors(table.RowSources(r.Fragments, r.deleted))
	}
	return json.Marshal(wireResult{r.header(), r.Metrics(), r.sources().Fragments, outputs, survivors, r.fields, r.healed, r.Repack, r.places})
}

// DecodeResult reads what Encode wrote.
func DecodeResult(data []byte) (*Result, error) {
	var wire wireResult
	return decode("result", data, &wire, &wire.wireHeader, func() (*Result, error) {
		task, err := wire.task(wireSources{wire.OriginalFragments, wire.Repack})
		if err != nil {
			return nil, err
		}
		result := &Result{Task: *task, fields: wire.FieldTypes, healed: wire.Healed, places: wire.Places}
		if result.places != nil && (result.isRepack() || len(wire.NewFragments) == 0) {
			return nil, errors.New("it has a permutation file, but moved no rows")
		} else if result.places != nil {
			if err := result.places.check(); err != nil {
				return nil, err
			}
		}
		for _, output := range wire.NewFragments {
			fragment, err := output.newFragment()
			if err != nil {
				return nil, err
			}
			result.NewFragments = append(result.NewFragments, fragment)
			result.sidecarBytes = append(result.sidecarBytes, output.SidecarBytes)
		}
		if read, written := result.rows(), liveRows(result.NewFragments); read != written {
			return nil, fmt.Errorf("its original fragments hold %d rows, but its new ones %d", read, written)
		} else if result.isRepack() {
			result.emptiedFiles = wire.Metrics.FilesRemoved
			return result, result.checkRepack()
		}
		return result, result.setDeleted(wire.RowAddrs)
	})
}

func (r *Result) checkRepack() error {
	lacks := func(id int32) bool { return !r.fields.has(id) }
	if len(r.NewFragments) != 1 || slices.ContainsFunc(slices.Concat(r.Repack, r.NewFragments[0].Files[0].Fields), lacks) {
		return errors.New("a repack must have one new file, of the fields in field_types")
	}
	return nil
}

func (r *Result) setDeleted(survivors []byte) (err error) {
	if r.deleted, err = table.DecodeSurvivors(survivors, r.Fragments); err != nil {
		return fmt.Errorf("row_addrs: %w", err)
	}
	for i, fragment := range r.Fragments {
		if r.deleted[i].GetCardinality() != fragment.DeletionFile.GetDeletedRows() {
			return fmt.Errorf("row_addrs does not have the live rows of fragment %d", fragment.Id)
		}
	}
	return nil
}

func (w wireOutput) newFragment() (*pb.Fragment, error) {
	if w.ID != 0 || len(w.Files) != 1 || w.DeletionFile != nil || w.PhysicalRows == 0 {
		return nil, errors.New("a new fragment must have rows, one file, no id and no deletions")
	}
	data := w.Files[0]
	// The stem names the sidecar folder, which is removed with the file.
	if stem, isData := strings.CutSuffix(data.Path, ".lance"); !isData || stem == "" || strings.ContainsAny(stem, "./\\\x00") {
		return nil, fmt.Errorf("%q is not the name of a new data file", data.Path)
	}
	if _, err := file.VersionOf(data.Major, data.Minor); err != nil {
		return nil, err
	}
	if len(data.Fields) == 0 || len(data.Fields) != len(data.Columns) {
		return nil, fmt.Errorf("the fields and columns of %s do not match", data.Path)
	}
	fragment, err := w.fragment()
	if err != nil || len(w.RowIDs)+len(w.CreatedAt)+len(w.UpdatedAt) == 0 && slices.Min(data.Fields) >= table.Tombstone {
		return fragment, err
	}
	fragment.RowIds, fragment.CreatedAt, fragment.UpdatedAt = w.RowIDs, w.CreatedAt, w.UpdatedAt
	rowid.MarkSpilled(fragment)
	return fragment, rowid.Check(fragment)
}

package opaque

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
)

func TestDescriptionsAreThoseOfStock(t *testing.T) {
	root := t.TempDir()
	want := strings.Split(twintest.Run(t, root, `
from lance.indices import IndexConfig
point = pa.field("c", pa.struct([pa.field(axis, pa.float64(), False) for axis in "xy"]),
                 metadata={"ARROW:extension:name": "geoarrow.point", "ARROW:extension:metadata": "{}"})
points = pa.table([[{"x": i / 2, "y": -2.0} for i in range(100)]], schema=pa.schema([point]))
print(json.dumps(make("rtree", points, IndexConfig("rtree", {"page_size": 4}), compact=False)))
print(json.dumps(make("fm", pa.table({"c": ["one", None, "three", "four"] * 5}), IndexConfig("fm", {}), compact=False)))`), "\n")
	twintest.Case(filepath.Join(root, "rtree")).RequireDescription(t, &RTree, want[0])
	twintest.Case(filepath.Join(root, "fm")).RequireDescription(t, &FM, want[1])
}

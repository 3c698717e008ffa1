package file

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// addVersion gives the table one more row, until the test ends.
func addVersion(t *testing.T, row format) Version {
	before := formats
	t.Cleanup(func() { formats = before })
	formats = inherit(append(slices.Clone(before), row))
	return newestVersion()
}

func TestALaterVersionInheritsWhatItDoesNotChange(t *testing.T) {
	previous := newestVersion()
	later := addVersion(t, format{number: versionNumber{2, 9}})
	require.Equal(t, previous.Features(), later.Features())

	for _, s := range columnSamples {
		leaf := s.field.leaf(t)
		require.NoError(t, later.Check(leaf), s.name)
		write := func(version Version) (*Column, []string) {
			return writeBatches(t, version, new(Encoder), s.batches(leaf, version, rand.New(rand.NewPCG(1, 8)))...)
		}
		want, _ := write(previous)
		got, rows := write(later)
		requireSameRows(t, rows, readRows(t, got, leaf))
		require.Len(t, got.Pages, len(want.Pages), s.name)
		for i, page := range got.Pages {
			assert.True(t, proto.Equal(want.Pages[i].Encoding, page.Encoding), s.name)
			assert.Equal(t, want.Pages[i].Buffers, page.Buffers, s.name)
		}
	}
}

func TestARowChangesOnlyItsOwnVersion(t *testing.T) {
	previous := newestVersion()
	want := previous.Features()
	later := addVersion(t, format{number: versionNumber{2, 9}, aliases: []string{"next"}, changes: func(f *Features) { f.Maps = false }})
	assert.Equal(t, want, previous.Features())
	want.Maps = false
	assert.Equal(t, want, later.Features())

	for _, name := range []string{"2.9", "next"} {
		parsed, err := ParseVersion(name)
		require.NoError(t, err)
		assert.Equal(t, later, parsed)
	}
	_, err := ParseVersion("7")
	assert.ErrorContains(t, err, previous.String()+" or 2.9")
}

func TestEachVersionWritesOnlyWhatItsReadersKnow(t *testing.T) {
	page := func(version Version, field node, value valueMaker, nulls float64) *pb.Layout {
		g := &generator{Rand: rand.New(rand.NewPCG(1, 9)), leaf: field.leaf(t), value: value, nulls: nulls}
		column, _ := writeBatches(t, version, new(Encoder), g.batch(3000))
		return column.Pages[0].Layout
	}
	for version, has := range map[Version]bool{V2_1: false, V2_2: true} {
		assert.Equal(t, has, page(version, of("int8"), noise, 0).GetMiniBlock().WideSizes, "wide chunks")
		assert.Equal(t, has, page(version, of("int8"), noise, 0.002).GetMiniBlock().Def.GetRle() != nil, "runs of levels")
		assert.Equal(t, has, page(version, of("list", of("int8")), noise, 1).GetConstant().Rep != nil, "coded constant levels")
		assert.Equal(t, has, page(version, of("int64"), fewLargeNumbers, 0).GetMiniBlock().Dictionary != nil, "number dictionaries")
		assert.Equal(t, has, page(version, of("string"), labels, 0).GetMiniBlock().Dictionary.GetGeneral() != nil, "compressed dictionaries")
	}
}

func TestVersionsRefuseWhatTheyCannotHold(t *testing.T) {
	blob := schema.NewField(&pb.Field{LogicalType: "struct", LegacyExtensionName: schema.BlobV2Extension})
	blobs, err := batch.Leaves([]*schema.Field{blob})
	require.NoError(t, err)
	packed := func(child string) *batch.Leaf { return of("struct", of("int8"), of(child)).with("packed=true").leaf(t) }
	for name, c := range map[string]struct {
		leaf *batch.Leaf
		want []Version
	}{
		"blob":           {blobs[0], []Version{V2_2}},
		"map":            {of("map", of("struct", of("int8"))).leaf(t), []Version{V2_2}},
		"fixed list":     {of("fixed_size_list:struct:2", of("struct", of("int8"))).leaf(t), []Version{V2_2}},
		"packed text":    {packed("string"), []Version{V2_2}},
		"packed vectors": {packed("fixed_size_list:float:2"), []Version{V2_0, V2_2}},
		"packed numbers": {packed("double"), allVersions},
	} {
		got := slices.DeleteFunc(slices.Clone(allVersions), func(version Version) bool { return version.Check(c.leaf) != nil })
		assert.Equal(t, c.want, got, name)
	}
}

func TestVersionNamesAndNumbers(t *testing.T) {
	for name, want := range map[string]Version{"2.0": V2_0, "0.3": V2_0, "2.1": V2_1, "2.2": V2_2, "Stable": V2_2} {
		got, err := ParseVersion(name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
		got, err = VersionOf(want.Numbers())
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	for name, kind := range map[string]errs.Kind{"legacy": errs.Unsupported, "2.3": errs.Unsupported, "": errs.Invalid} {
		_, err := ParseVersion(name)
		assert.Equal(t, kind, errs.KindOf(err), name)
	}
	_, err := VersionOf(0, 0)
	assert.EqualError(t, err, "file format 0.1 (legacy) is not supported: only 2.0, 2.1 and 2.2 are")
}

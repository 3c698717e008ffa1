package cleanup

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var everything = Options{RetainVersions: new(int64(1)), DeleteUnverified: new(true)}

func clean(t *testing.T, root string, options Options) {
	t.Helper()
	_, err := Run(t.Context(), open(t, root, nil), options, ignore)
	require.NoError(t, err)
}

func TestSelectors(t *testing.T) {
	for text, want := range map[string][]uint64{
		`{}`:                           {87, 99},
		`{"older_than": "98days 12h"}`: {2, 85, 87, 99},
		`{"older_than": "1000y"}`:      {1, 2, 85, 87, 99},
		`{"before_version": 85}`:       {85, 87, 99},
		`{"before_version": 0}`:        {1, 2, 85, 87, 99},
		`{"retain_versions": 3, "versions": [2, 87]}`:                                       {1, 85, 87, 99},
		fmt.Sprintf(`{"before_timestamp_millis": %d}`, time.Now().Add(-50*day).UnixMilli()): {85, 87, 99},
	} {
		root := t.TempDir()
		commit(t, root, version(1), version(2), version(85), version(87), version(99))
		var options Options
		require.NoError(t, json.Unmarshal([]byte(text), &options))
		clean(t, root, options)
		assert.Equal(t, want, versionsOf(t, root), text)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, bad := range [][2]string{
		{"older_than", "-1"}, {"older_than", ""}, {"older_than", "3 moons"}, {"older_than", "1h 30"}, {"retain_versions", "0"},
		{"retain_versions", "1.5"}, {"versions", ""}, {"versions", "1,-2"}, {"delete_unverified", "yes"},
		{"delete_rate_limit", "0"}, {"delete_concurrency", "-1"}, {"max_files", "0"}, {"before_version", "-1"}, {"retain", "1"},
		{"keep_one", "7"}, {"keep_one", "0"}, {"keep_one_older_than", "1d"},
	} {
		var options Options
		err := options.Set(bad[0], bad[1])
		assert.ErrorContains(t, err, bad[0])
		assert.Equal(t, errs.Invalid, errs.KindOf(err))
		assert.Zero(t, options)
	}
	_, err := Run(t.Context(), open(t, threeVersions(t), nil), Options{RetainVersions: new(int64(0))}, ignore)
	assert.ErrorContains(t, err, "retain_versions")
}

func TestNothingGoesUnlessEverythingIsUnderstood(t *testing.T) {
	changed := func(change func(*pb.Manifest)) []byte {
		manifest := version(2, "b")
		change(manifest)
		return encode(t, manifest)
	}
	whole := encode(t, version(2, "b"))
	for message, bad := range map[string]struct {
		file string
		data []byte
	}{
		"truncated":                      {manifestPath(2), whole[:len(whole)-1]},
		"outside the file":               {manifestPath(2), whole[4:]},
		"holds version 2, not 1":         {manifestPath(1), whole},
		"reader feature flag 64":         {manifestPath(2), changed(func(m *pb.Manifest) { m.ReaderFlags = 64 })},
		"writer feature flag 1048576":    {manifestPath(2), changed(func(m *pb.Manifest) { m.WriterFlags = 1 << 20 })},
		"IndexSection":                   {manifestPath(2), changed(func(m *pb.Manifest) { m.IndexSectionOffset = new(uint64(1 << 20)) })},
		"unknown type 7":                 {manifestPath(2), changed(func(m *pb.Manifest) { m.Fragments[0].DeletionFile = &pb.DeletionFile{Format: 7} })},
		"d9223372036854775809.manifest":  {"_versions/d9223372036854775809.manifest", nil},
		"tree/a/b/_versions/2.manifest":  {"tree/a/b/" + manifestPath(2), nil},
		"_refs/tags/t.json is corrupt":   {"_refs/tags/t.json", []byte(`{"version":`)},
		"_refs/branches/b.json is corru": {"_refs/branches/b.json", []byte(`{}`)},
	} {
		root := threeVersions(t)
		write(t, root, bad.file, bad.data)
		before := filesOf(t, root)
		_, err := Run(t.Context(), open(t, root, nil), everything, ignore)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, before, filesOf(t, root), message)
	}
}

func TestABranchWhoseTagsCannotBeFoundIsRefused(t *testing.T) {
	root, latest := threeVersions(t), version(4)
	latest.Branch = new("b")
	commit(t, root, latest)
	_, err := Run(t.Context(), open(t, root, nil), everything, ignore)
	assert.ErrorContains(t, err, "TABLE/tree/b")
	assert.Equal(t, []uint64{1, 2, 3, 4}, versionsOf(t, root))
}

func TestEveryWayToNameAFileKeepsIt(t *testing.T) {
	root, latest := t.TempDir(), version(2, "sub/a", "b c#", "data/based", "./dotted")
	segment := "_indices/" + uuid.Nil.String()
	latest.Fragments[2].Files[0].BaseId = new(uint32(1))
	latest.Fragments[0].ExternalRowIds = &pb.FileRange{Path: "data/ids.lance"}
	latest.Fragments[0].ExternalCreatedAt = &pb.FileRange{Path: segment + "/created"}
	latest.Fragments[0].ExternalUpdatedAt = &pb.FileRange{Path: "data/updated/00000001.blob"}
	needed := []string{
		"data/sub%2Fa.lance", "data/a/00000001.blob", "data/b%20c%23.lance", "data/based.lance", "data/dotted.lance",
		"data/ids.lance", segment + "/created", "data/updated/00000001.blob",
	}
	for _, file := range needed {
		write(t, root, file, nil)
	}
	commit(t, root, version(1, "old"))
	write(t, root, manifestPath(2), encode(t, latest))
	clean(t, root, everything)
	assert.ElementsMatch(t, append(needed, manifestPath(2)), filesOf(t, root))
}

func TestAnExpiredFileUnderABaseProvesNothingOfOurs(t *testing.T) {
	root, old := t.TempDir(), version(1, "a")
	old.Fragments[0].Files[0].BaseId = new(uint32(0))
	commit(t, root, old, version(2))
	clean(t, root, latestOnly)
	assert.Equal(t, []string{manifestPath(2), "data/a.lance"}, filesOf(t, root))
}

func TestAnUnknownFieldOfAFragmentSparesUnnamedFiles(t *testing.T) {
	root, latest := threeVersions(t), version(4, "c")
	latest.Fragments[0].ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 99, protowire.BytesType), "new.lance"))
	commit(t, root, latest)
	write(t, root, "data/new.lance", nil)
	var warning string
	_, err := Run(t.Context(), open(t, root, nil), everything, func(message string) { warning = message })
	require.NoError(t, err)
	assert.Contains(t, warning, "does not know")
	assert.Equal(t, []string{manifestPath(4), "data/c.lance", "data/new.lance"}, filesOf(t, root))
}

func TestAStagedManifestKeepsItsFilesUntilItIsPassedAndOld(t *testing.T) {
	root, suffix := threeVersions(t), "-"+uuid.Nil.String()
	write(t, root, manifestPath(3)+suffix, encode(t, version(3, "a")))
	write(t, root, manifestPath(4)+suffix, encode(t, version(4, "b")))
	write(t, root, manifestPath(2)+suffix, []byte("cut short"))
	clean(t, root, latestOnly)
	assert.Equal(t, []string{"a.lance", "b.lance", "c.lance"}, filesOf(t, root+"/data"))
	clean(t, root, everything)
	assert.Equal(t, []string{manifestPath(3), manifestPath(4) + suffix, "data/b.lance", "data/c.lance"}, filesOf(t, root))
}

func TestAStaleHintIsMovedPastTheGap(t *testing.T) {
	root := threeVersions(t)
	write(t, root, table.HintPath, []byte(`{"version":1}`))
	clean(t, root, Options{Versions: []uint64{2}})
	hint, err := os.ReadFile(root + "/" + table.HintPath)
	require.NoError(t, err)
	assert.JSONEq(t, `{"version":3}`, string(hint))
}

// Each version changes a few fragments of the one before, or brings back an earlier one's.
func TestRandomHistoriesKeepExactlyTheFilesOfKeptVersions(t *testing.T) {
	for seed := range uint64(30) {
		random, root := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		history, selected, want := [][]string{{"a", "b", "c", "d", "e"}}, []uint64{1}, map[string]bool{}
		for number := uint64(1); number <= 20; number++ {
			files := slices.Clone(history[max(0, len(history)-1-random.IntN(3))])
			files[random.IntN(len(files))] = fmt.Sprint(number)
			history = append(history, files)
			manifest := version(number, files...)
			if random.IntN(4) == 0 {
				slices.Reverse(manifest.Fragments)
			}
			commit(t, root, manifest)
			if number == 1 || number < 20 && random.IntN(4) > 0 {
				selected = append(selected, number)
				continue
			}
			for _, file := range files {
				want[file+dataSuffix] = true
			}
		}
		clean(t, root, Options{Versions: selected})
		assert.Equal(t, slices.Sorted(maps.Keys(want)), filesOf(t, root+"/data"), "seed %d", seed)
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(encode(f, version(2, "a", "b%41")))
	f.Fuzz(func(t *testing.T, data []byte) {
		outline, err := table.ParseOutline(data)
		if err != nil {
			return
		}
		known := names{claims: map[string]claim{}}
		_ = outline.FragmentsBeyond(nil, func(fragment *pb.Fragment) error {
			if _, err := known.noteFragment(fragment, kept); err != nil {
				return err
			}
			for _, file := range fragment.Files {
				assert.Equal(t, kept, known.of(table.DataPath(file.Path)))
			}
			return nil
		})
		if version, err := outline.Snapshot(nil, ""); err == nil {
			_, _, _ = selectBlobs(version.Manifest.Fields)
		}
		assert.NoError(t, outline.FragmentsBeyond(outline, func(*pb.Fragment) error { return os.ErrExist }))
	})
}

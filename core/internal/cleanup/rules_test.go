package cleanup

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const ladder = `{"rules": [{"type": "keep_one", "per_interval": "290y", "older_than": "172800s 0us"}, {"type": "remove_all", "older_than": "2months"}]}`

func TestRulesInGoAndInJSON(t *testing.T) {
	const ever = 100_000 * day
	var fromJSON Options
	require.NoError(t, json.Unmarshal([]byte(`{"policy": `+ladder+`}`), &fromJSON))
	for _, options := range []Options{
		fromJSON,
		{Policy: []Rule{{RuleKeepOne, ever, 2 * day}, {Type: RuleRemoveAll, OlderThan: 60 * day}}},
		{KeepOne: new(ever), OlderThan: new(60 * day)},
		{KeepOne: new(ever), BeforeTimestampMillis: new(time.Now().Add(-60 * day).UnixMilli())},
	} {
		root := t.TempDir()
		commit(t, root, version(1, "a"), version(85, "b"), version(87, "c"), version(98, "d"), version(99, "e"))
		clean(t, root, options)
		assert.Equal(t, []uint64{87, 98, 99}, versionsOf(t, root))
		assert.Equal(t, []string{"c.lance", "d.lance", "e.lance"}, filesOf(t, root+"/data"))
	}
}

func TestBadPoliciesAreNamed(t *testing.T) {
	const daily = `{"type": "keep_one", "per_interval": "1d", "older_than": "7d"}`
	for rules, message := range map[string]string{
		``:                       "no rules",
		daily + `], "pin": [`:    `unknown field "pin"`,
		daily + `]} {"rules": [`: "more text",
		daily + `, ` + daily:     "must be greater",
		`null`:                   `the type "" is not known`,
		`{"type": "remove_all"}`: "no older_than",
		`{"type": "remove_all", "older_than": 30}`:                            "must be JSON",
		`{"type": "remove_all", "older_than": "30"}`:                          "with its unit",
		`{"type": "remove_all", "older_than": "1d", "but": "2d"}`:             `unknown field "but"`,
		`{"type": "remove_all", "older_than": "1d", "per_interval": "1h"}`:    "takes no per_interval",
		`{"type": "remove_all", "older_than": "1d"}, ` + daily:                "must be the last",
		`{"type": "keep_all", "older_than": "1d"}`:                            `"keep_all" is not known`,
		`{"type": "keep_one", "older_than": "2d"}`:                            "no per_interval",
		`{"type": "keep_one", "per_interval": "0s", "older_than": "2d"}`:      "more than zero",
		`{"type": "keep_one", "per_interval": "1h", "older_than": "47h 59m"}`: "at least 2 days",
	} {
		var options Options
		err := options.Set("policy", `{"rules": [`+rules+`]}`)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, errs.Invalid, errs.KindOf(err))
		assert.Zero(t, options)
	}
	for message, options := range map[string]Options{
		"no rules":           {Policy: []Rule{}},
		"is not known":       {Policy: []Rule{{OlderThan: day}}},
		"not negative":       {KeepOne: new(-day)},
		"needs keep_one":     {KeepOneOlderThan: new(3 * day)},
		"cannot be combined": {Policy: []Rule{{Type: RuleRemoveAll}}, BeforeTimestampMillis: new(int64(0))},
	} {
		assert.ErrorContains(t, options.Check(), message)
	}
}

func TestThinningNeedsASoundHint(t *testing.T) {
	root := threeVersions(t)
	write(t, root, table.HintPath, []byte("{"))
	_, err := Run(t.Context(), open(t, root, nil), Options{KeepOne: new(day)}, ignore)
	assert.ErrorContains(t, err, table.HintPath)
	clean(t, root, latestOnly)
}

// Stock Lance 15 refuses to write most of these, and an older one does not.
func TestAConfigThatCannotBeFollowedRemovesNothing(t *testing.T) {
	for message, settings := range map[string]map[string]string{
		"key lance.auto_cleanup.keep_one.per_tag": {"policy_interval": "1", "keep_one.per_interval": "1d", "keep_one.per_tag": "1"},
		`"often" for lance.auto_cleanup.interval`: {"interval": "often"},
		"lance.auto_cleanup.delete_concurrency":   {"interval": "1", "delete_concurrency": "0"},
		"lance.auto_cleanup.keep_one.older_than":  {"policy_interval": "1", "keep_one.per_interval": "1d", "keep_one.older_than": "1d"},
		"older_than needs keep_one.per_interval":  {"interval": "1", "keep_one.older_than": "3d"},
		"policy cannot be combined":               {"policy_interval": "1", "policy": ladder, "older_than": "1s"},
		"interval cannot be combined":             {"interval": "1", "policy": ladder},
		"policy_interval needs":                   {"policy_interval": "1", "retain_versions": "1"},
	} {
		root, latest := threeVersions(t), version(4)
		latest.Config = map[string]string{"lance.auto_cleanups": "not ours"}
		for key, value := range settings {
			latest.Config[configPrefix+key] = value
		}
		commit(t, root, latest)
		_, err := optionsIfDue(open(t, root, nil), 3)
		assert.ErrorIs(t, err, ErrConfig)
		assert.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "auto_cleanups")
	}
}

func TestTheConfigSetsThePaceUnlessTheCallDoes(t *testing.T) {
	root, latest := t.TempDir(), version(1)
	latest.Config = map[string]string{configPrefix + "delete_rate_limit": "5", configPrefix + "delete_concurrency": "2"}
	commit(t, root, latest)
	options, err := Unattended(open(t, root, nil), Options{OlderThan: new(day), DeleteRateLimit: new(int64(9))})
	require.NoError(t, err)
	assert.Equal(t, []int64{9, 2}, []int64{*options.DeleteRateLimit, *options.DeleteConcurrency})
}

func FuzzPolicy(f *testing.F) {
	f.Add(ladder)
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := parseRules(text)
		if err != nil {
			return
		}
		p := newPolicy(Options{Policy: rules}, nil, moment{2, time.Now()})
		if old := (moment{1, time.Unix(-1<<40, 0)}); assert.True(t, p.selects(old)) {
			assert.Equal(t, rules[len(rules)-1].Type == RuleKeepOne, len(p.samples([]moment{old})) == 1)
		}
	})
}

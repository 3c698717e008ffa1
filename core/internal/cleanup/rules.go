package cleanup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/option"
)

// The types of rule, by stock Lance's names.
const (
	RuleKeepOne   = "keep_one"
	RuleRemoveAll = "remove_all"
)

// leastThinningAge keeps gaps in the history away from the version hint, from which some readers count upwards.
const leastThinningAge = 2 * day

// Rule says what becomes of the versions over some age, up to that of the next rule.
type Rule struct {
	// Type is keep_one, which keeps the newest version of each PerInterval, or remove_all, which has no PerInterval.
	Type                   string
	PerInterval, OlderThan time.Duration
}

// storedPolicy is the JSON of lance.auto_cleanup.policy.
type storedPolicy struct {
	Rules []storedRule `json:"rules"`
}

type storedRule struct {
	Type        string  `json:"type"`
	PerInterval *string `json:"per_interval,omitempty"`
	OlderThan   *string `json:"older_than"`
}

func rulesValue(field *[]Rule) option.Value {
	return option.Custom(option.String, func(text string) error {
		rules, err := parseRules(text)
		if err == nil {
			*field = rules
		}
		return err
	}, func() (string, bool) { return formatRules(*field), *field != nil })
}

func formatRules(rules []Rule) string {
	var stored storedPolicy
	for _, rule := range rules {
		each := storedRule{Type: rule.Type, OlderThan: new(option.FormatTime(rule.OlderThan))}
		if rule.PerInterval != 0 {
			each.PerInterval = new(option.FormatTime(rule.PerInterval))
		}
		stored.Rules = append(stored.Rules, each)
	}
	text, _ := json.Marshal(stored)
	return string(text)
}

func parseRules(text string) (rules []Rule, _ error) {
	var stored storedPolicy
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&stored); err != nil {
		return nil, fmt.Errorf(`it must be JSON such as {"rules": [{"type": "remove_all", "older_than": "30days"}]}: %w`, err)
	} else if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more text after its JSON")
	} else if len(stored.Rules) == 0 {
		return nil, errors.New("it has no rules")
	}
	for i, each := range stored.Rules {
		rule, err := each.parse()
		switch {
		case err != nil:
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		case i > 0 && rules[i-1].Type == RuleRemoveAll:
			return nil, errors.New("remove_all must be the last rule")
		case i > 0 && rules[i-1].OlderThan >= rule.OlderThan:
			return nil, errors.New("each rule's older_than must be greater than that of the rule before")
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (r storedRule) parse() (rule Rule, err error) {
	rule.Type = r.Type
	switch {
	case r.Type == RuleKeepOne:
		if rule.PerInterval, err = readRuleTime("per_interval", r.PerInterval, time.Nanosecond); err == nil {
			rule.OlderThan, err = readRuleTime("older_than", r.OlderThan, leastThinningAge)
		}
	case r.Type != RuleRemoveAll:
		err = fmt.Errorf("the type %q is not known: it must be keep_one or remove_all", r.Type)
	case r.PerInterval != nil:
		err = errors.New("remove_all takes no per_interval")
	default:
		rule.OlderThan, err = readRuleTime("older_than", r.OlderThan, 0)
	}
	return rule, err
}

func readRuleTime(name string, text *string, least time.Duration) (time.Duration, error) {
	if text == nil {
		return 0, fmt.Errorf("it has no %s", name)
	}
	read, err := option.ReadTime(*text, least)
	if err != nil {
		return 0, fmt.Errorf("%s is %q, but %w", name, *text, err)
	}
	return read, nil
}

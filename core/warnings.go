package core

import (
	"context"
)

type warningsKey struct{}

// WithWarnings returns a context whose calls tell warn of trouble that does not fail them, such as an automatic
// cleanup that failed after a commit. Without it, they tell the Warn that the dataset was opened with, or else its engine's logger.
func WithWarnings(ctx context.Context, warn func(message string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, warn)
}

func (d *Dataset) warner(ctx context.Context) func(message string) {
	if warn, _ := ctx.Value(warningsKey{}).(func(string)); warn != nil {
		return warn
	} else if d.warn != nil {
		return d.warn
	}
	return func(message string) { d.engine.log(ctx, message, d.URI()) }
}

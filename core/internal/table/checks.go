package table

import (
	"sync"
	"time"
)

// checkLifetime is how long the tries at a commit trust a check of their own files.
const checkLifetime = 5 * time.Second

// Checks remembers which new files the tries at one commit have found in place. A try wins only if nobody commits
// while it runs, so beside busy writers each request that it repeats counts. A nil Checks remembers nothing.
type Checks struct {
	// passed maps the key of each check to when it last passed.
	passed sync.Map
}

// Run runs a check that some new files are still there, unless one with the same key has just passed.
func (c *Checks) Run(key string, check func() error) error {
	if c == nil {
		return check()
	}
	if at, found := c.passed.Load(key); found && time.Since(at.(time.Time)) < checkLifetime {
		return nil
	}
	err := check()
	if err == nil {
		c.passed.Store(key, time.Now())
	}
	return err
}

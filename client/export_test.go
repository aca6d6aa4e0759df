package client

import "time"

// SetRecheck lets a test prove that a watch fired, or that the periodic read works without one.
func (config *Config) SetRecheck(every time.Duration) { config.recheck = every }

//go:build !linux

package procgroup

import "os/exec"

// DieWithParent does nothing, as only Linux offers it.
func DieWithParent(*exec.Cmd) {}

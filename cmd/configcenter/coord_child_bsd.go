//go:build unix && !linux

package main

import "syscall"

// dieWithParent does nothing, as these systems have no common way to ask for it.
func dieWithParent(*syscall.SysProcAttr) {}

package main

import "syscall"

// dieWithParent keeps the command from running on without its hold after a kill -9 of this process.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
